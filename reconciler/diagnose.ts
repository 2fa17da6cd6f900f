// Every way in which a run stops, in words: the step, the member, the evidence, and what to do next.
import { isCorruption } from "../planner/alarms";
import { describe, describeAlarms } from "../planner/describe";
import { isRecoveryKey, recoveryKey } from "../planner/lineage";
import { mayHaveAdopted, survivorsOf, unrankedSurvivor } from "../planner/rules/refounding";
import type { Blocked, Desired, Observed, ObservedNode, Step, Wait } from "../planner/types";
import { viewOf, type View } from "../planner/view";
import { giveUpWith, SKIP_BACKUP } from "./overrides";

type Logs = ReadonlyMap<string, string[]>;

export function diagnose(blocked: Blocked, observed: Observed, desired: Desired, logs: Logs = new Map()): string {
    if ("node" in blocked) {
        const node = observed.nodes.find(({ id }) => id === blocked.node);
        if (!node) throw new Error(`The planner is blocked by ${blocked.node}, which was not observed.`);
        return aboutNode(blocked.by, node, observed, logs);
    }
    const view = viewOf(observed, desired);
    switch (blocked.by) {
        case "version":
        case "authority":
        case "quota":
        case "adoption":
            return blocked.reason;
        case "foreign-member": {
            const { id, peerUrl, isLearner } = blocked.member;
            return (
                `Cannot change the membership: the ${isLearner ? "learner" : "voter"} ${id} at ${peerUrl} was not ` +
                `added by this stack, and was left alone. If it should not be there, run \`etcdctl member remove ${id}\`, ` +
                "then `pulumi up`."
            );
        }
        case "no-quorum":
            return lines(
                "Cannot go on: the cluster has no quorum, and no other member can be started on its data.",
                ...states(view, logs),
                "No membership was changed. Take back the change that caused this, or bring back a majority of the members with their data. Then run `pulumi up`.",
                "If their addresses have changed, give them the old ones again, and then move one member at a time: etcd cannot change a peer URL without a quorum.",
                ...recoveryAdvice(view),
            );
        case "all-data-lost":
            return lines(
                "Cannot go on: no node holds the cluster's data, and an empty cluster is never founded in its place.",
                ...states(view, logs),
                `Put the data back, or add ${restoreArgument(view)}, and run \`pulumi up\`. To start again with no data, run \`pulumi destroy\` first.`,
            );
        case "no-survivor":
            return lines(
                "Cannot take the last snapshot: no member with data can be reached. Nothing was destroyed.",
                ...states(view, logs),
                `Bring one back, or destroy without a snapshot: \`${SKIP_BACKUP}=true pulumi destroy\`.`,
            );
        case "adopted-quorum":
            return lines(
                "Cannot take this stack's members out and leave the adopted ones a quorum.",
                ...states(view, logs),
                `Bring back those that do not serve. If the adopted members are gone for good, run \`${giveUpWith("adopted")} pulumi destroy\`.`,
            );
        case "alarm": {
            const alarms = observed.quorum?.alarms ?? [];
            const cure = alarms.some(isCorruption)
                ? "No majority of the members shows which data is right. Bring back any that is down, and run `pulumi up`. " +
                  "If you know the data to be sound, run `etcdctl alarm disarm` first."
                : 'Raise "quota-backend-bytes" in `settings`, or delete keys, compact, and set `defragmentAboveMiB`. ' +
                  "The next `pulumi up` clears the alarm once every database is under 90% of its quota.";
            return `etcd takes no writes and no new member while it has an alarm: ${describeAlarms(alarms, observed)}. ${cure}`;
        }
        case "corruption":
            return (
                `Cannot go on: the members' data differs (${hashesOf(observed)}), and too few serve and agree to rebuild the rest. ` +
                "Bring back any that is down. If there is still no majority, compare their keys, add the members that " +
                "are wrong to the cluster's `replace` argument, and run `pulumi up`."
            );
        case "unsafe":
            return lines(
                "Cannot go on: each change that is left would leave fewer than a quorum of voters known to serve.",
                ...states(view, logs),
                "Bring back the members that do not serve, then run `pulumi up`.",
            );
    }
}

/** A request never runs twice, so after one restore the same file alone would change nothing. */
function restoreArgument({ lineage }: View): string {
    return lineage.every(isRecoveryKey)
        ? '`restore: { from: "<a snapshot>" }`'
        : `\`restore: { from: "<a snapshot>", id: "restore-${lineage.length + 1}" }\` (the earlier restore does not run again)`;
}

function recoveryAdvice(view: View): string[] {
    if (mayHaveAdopted(view)) return ["The adopted members count towards the quorum, and are not started from here."];
    const [survivor] = survivorsOf(view);
    const unranked = unrankedSurvivor(view);
    if (!survivor) return [`If their data is gone for good, add ${restoreArgument(view)} to the cluster's arguments.`];
    const { nodes, spent, lineage } = view;
    const used = [...lineage, ...spent];
    let number = 1;
    while (used.includes(recoveryKey(`lost-quorum-${number}`))) number++;
    const gone = nodes.filter(({ wanted, unreachable }) => wanted && unreachable).map(({ name }) => name);
    return [
        ...(unranked
            ? [`A recovery waits for ${unranked.name} to tell its raft index, or to be named in \`replace\`.`]
            : []),
        `If their data is gone for good, recover from ${survivor.name}, which is furthest ahead. Writes that it lacks are lost. Add this to the cluster's arguments:`,
        `  recover: "lost-quorum-${number}",`,
        ...(gone.length > 0
            ? [
                  `  replace: ${JSON.stringify(gone)},`,
                  "Make sure first that those are off. Where you list the machines yourself, list others in place of `replace`.",
              ]
            : []),
    ];
}

function aboutNode(
    by: Extract<Blocked, { node: string }>["by"],
    node: ObservedNode,
    observed: Observed,
    logs: Logs,
): string {
    const replace = `add "${node.name}" to the cluster's \`replace\` argument`;
    switch (by) {
        case "other-cluster":
            return (
                `Cannot use ${node.name}: ${node.foreign ?? ""}. It was left untouched. ` +
                `Put this cluster's own files back, or ${replace}.`
            );
        case "unseen":
            return (
                `Cannot found the cluster: ${node.name} ${stateOf(node)}, and may hold the data of an earlier run. ` +
                "Make it reachable and run `pulumi up`."
            );
        case "unstoppable":
            return (
                `Cannot start a new cluster while ${node.name} ${stateOf(node)}: it may go on as part of the old one. Nothing was changed. ` +
                `Make it reachable, or make sure that it is off and ${replace} (where you list the machines yourself, list another).`
            );
        case "unseen-seed":
            return (
                `Cannot go on: an earlier run was starting a new cluster on ${node.name}, which ${stateOf(node)}. ` +
                `Make it reachable, or make sure that it is off and ${replace}. Then run \`pulumi up\`.`
            );
        case "failed-join":
            return lines(
                `${observed.quorum ? "Joining" : "Founding the cluster on"} ${node.name} failed: ${node.failure?.reason ?? ""}.`,
                ...logOf(node, logs),
                ...(observed.quorum?.alarms.length
                    ? [
                          `etcd takes no writes while it has an alarm: ${describeAlarms(observed.quorum.alarms, observed)}.`,
                      ]
                    : []),
                (observed.quorum ? "It is not a member, and the join changed no voter. " : "") +
                    `Fix the cause and run \`pulumi up\`, or ${replace}.`,
            );
        case "voter-down":
            return lines(
                `Cannot go on while the voter ${node.name} is down: ${node.failure?.reason ?? stateOf(node)}.`,
                ...logOf(node, logs),
                `The others have a quorum. Fix the cause and run \`pulumi up\`, or ${node.adopted ? "set `adopt.retire`" : replace}.`,
            );
        case "rolled-back":
            return lines(
                `The change failed on ${node.name}: ${node.rolledBack?.reason ?? ""}.`,
                ...logOf(node, logs),
                node.health === "ready"
                    ? `It was put back as it was, on etcd ${node.ticket?.version ?? ""}, and serves. No other member was restarted after it. ` +
                          "Correct the change or take it back, and run `pulumi up`."
                    : `It was put back as it was, and does not serve that way either: ${node.failure?.reason ?? stateOf(node)}. ` +
                          `Fix the cause and run \`pulumi up\`, or ${replace}.`,
            );
        case "only-voter":
            return `Cannot replace ${node.name} on its own machine: it is the only voter. Add a second machine, and run \`pulumi up\`.`;
        case "wrong-program":
            return `Cannot go on with ${node.name}: ${wrongProgram(node)}. Correct that and run \`pulumi up\`.`;
        case "last-copy":
            return (
                `Cannot rebuild ${node.name}: it is the only voter, and runs on files that have been deleted. ` +
                `Do not stop it. Save its data with \`etcdctl snapshot save\` now, then ${replace}.`
            );
    }
}

export function hashesOf({ nodes }: Observed): string {
    return nodes.flatMap(({ name, hash }) => (hash === undefined ? [] : `${name} has ${hash}`)).join(", ");
}

export function wrongProgram({ version = "", ticket }: ObservedNode): string {
    return `it was started for etcd ${ticket?.version ?? ""} and answers as ${version}, so its platform is set to run another program than that of \`version\``;
}

export function waitedInVain(wait: Wait, observed: Observed, limit: string): string {
    const node = observed.nodes.find(({ id }) => "node" in wait && id === wait.node);
    if (node?.unreachable) return `it could not be reached for ${limit}: ${node.unreachable}`;
    if (wait.for === "endpoint") return `it serves, but the endpoint has not followed in ${limit}`;
    if (wait.for === "proxy")
        return `after ${limit} it still serves only from members that are to leave. Let it reach the new members' client port, or cut its clients off with ${giveUpWith(observed.laggingProxy ?? "")}`;
    if (wait.for === "agreement") {
        return `after ${limit} ${node?.disagrees ?? ""}. Add the member that is wrong to the cluster's \`replace\` argument`;
    }
    if (wait.for === "storage") return `after ${limit} its storage version is still 3.${node?.storageMinor ?? "?"}`;
    if (node?.progress) return `it is alive but slow, and has not caught up in ${limit}: ${node.progress}`;
    return `it runs, but has not ${wait.for === "catch-up" ? "answered" : "served a read"} in ${limit}`;
}

export function stepFailure(step: Step | Wait, observed: Observed, desired: Desired, reason: string): string {
    return lines(
        `${step.kind === "wait" ? "Gave up the" : "Could not"} ${describe(step, observed, desired)}: ${reason}.`,
        ...states(viewOf(observed, desired), new Map()),
        `Fix the cause and run \`pulumi ${desired.ending ? "destroy" : "up"}\`: it goes on from here.`,
    );
}

export function lockTimeout(limit: string, waitingFor: string): string {
    return (
        `Could not take the cluster's lock in ${limit}: ${waitingFor}. Let the other run finish, or end it, and run ` +
        "this one again. The lock of a run that has died expires by itself."
    );
}

export function stateOf(node: ObservedNode & { superseded?: boolean }): string {
    if (node.unreachable) return `cannot be reached (${node.unreachable})`;
    if (node.foreign) return node.foreign;
    if (node.adopted) return `adopted, ${node.health === "ready" ? "serving" : "not serving"}`;
    const index = node.appliedIndex === undefined ? "" : `, at raft index ${node.appliedIndex}`;
    const held = node.superseded ? "with the data of a cluster that was replaced" : `with data${index}`;
    const data = node.hasData ? held : "no data";
    const process = node.health === "ready" ? "serving" : node.running ? "running, not serving" : "stopped";
    return `${process}, ${data}${node.problem && !node.failure ? ` (${node.problem.reason})` : ""}`;
}

function states({ nodes }: View, logs: Logs): string[] {
    return nodes.flatMap((node) => [
        `  ${node.name}: ${stateOf(node)}${node.failure ? `; ${node.failure.reason}` : ""}${node.rolledBack ? "; it was put back as it was before the change" : ""}`,
        ...logOf(node, logs).map((line) => `    ${line}`),
    ]);
}

function logOf(node: ObservedNode, logs: Logs): string[] {
    const log = logs.get(node.id) ?? [];
    return log.length === 0 ? [] : [`The last lines of the log of ${node.name}:`, ...log.map((line) => `  | ${line}`)];
}

const lines = (...all: string[]): string => all.join("\n");
