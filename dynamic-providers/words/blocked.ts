// Every way in which a run stops, in words: the step, the member, the evidence, and what to do next.
import { isCorruption } from "../../planner/facts/alarms";
import { describe, describeAlarms } from "../../planner/table";
import { ledMembers, unaccountedMembers } from "../../planner/facts/quorum-evidence";
import { holdsUsersData } from "../../planner/rules/cluster/existence";
import { withOpenConnections } from "../../planner/rules/upkeep/revoking";
import type { Blocked, Desired, Observed, ObservedNode, Step, Wait } from "../../planner/types";
import { viewOf, type View } from "../../planner/view";
import { describeFault } from "../../reconciler/observe/faults";
import { adviceWhenShutOut, adviceWithoutQuorum, remainsAdvice, restoreArgument } from "./advice";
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
        case "clock":
        case "auth":
            return blocked.reason;
        case "foreign-member": {
            const { id, peerUrl, isLearner } = blocked.member;
            return (
                `Cannot change the membership: the ${isLearner ? "learner" : "voter"} ${id} at ${peerUrl} was not ` +
                `added by this stack, and was left alone. If it should not be there, run \`etcdctl member remove ${id}\`, ` +
                `then \`${commandOf(desired)}\`.`
            );
        }
        case "no-quorum":
            return lines(
                unaccountedMembers(view).length > 0
                    ? "Cannot go on: no quorum can be seen from here, and some members cannot be asked whether they have one."
                    : "Cannot go on: the cluster has no quorum, and no other member can be started on its data.",
                ...states(view, logs),
                "No membership was changed. Take back the change that caused this, or bring back a majority of the members with their data. Then run `pulumi up`.",
                "If their addresses have changed, give them the old ones again, and then move one member at a time: etcd cannot change a peer URL without a quorum.",
                ...adviceWithoutQuorum(view),
            );
        case "shut-out":
            return lines(
                `Cannot go on: the cluster has a leader, as ${namesOf(ledMembers(view))} can tell, but this run cannot use it.`,
                ...states(view, logs),
                "No membership was changed, and no data is lost.",
                adviceWhenShutOut(view),
            );
        case "ended-data":
            return lines(
                "Cannot found a cluster: a destroy that did not finish has ended the last one, and these nodes still hold its data.",
                ...view.nodes
                    .filter(holdsUsersData)
                    .map(({ name, dataDir = "" }) => `  ${name}: ${dataDir}/member/snap/db`),
                `To bring it back, add ${restoreArgument(view)} with the destroy's last snapshot, or with a copy of one of these files, and run \`pulumi up\`. ` +
                    "To start again with no data, run `pulumi destroy` first.",
            );
        case "only-copy":
            return lines(
                `Refusing to destroy the cluster: it ${observed.holdsKeys ? "holds" : "may hold"} keys, and has no \`backup\` for a last snapshot. No member was stopped.`,
                "If it was renamed, moved or left out by mistake, put it back as it was and run `pulumi up`. Then rename or move it with `aliases`.",
                "To keep a copy, set `backup` and run `pulumi up` first.",
                `To lose the keys, set \`backup: false\` and run \`pulumi up\` first, or run this again with ${SKIP_BACKUP}=true.`,
            );
        case "open-connections":
            return lines(
                observed.quorum
                    ? `Cannot restart ${namesOf(withOpenConnections(view))} now, so a deleted credential may keep its connections there.`
                    : "Cannot revoke the credential: no quorum can be seen.",
                ...states(view, logs),
                "Run `pulumi up` with no `--target`, which heals the cluster and then finishes this.",
            );
        case "all-data-lost":
            return lines(
                "Cannot go on: no node holds the cluster's data, and an empty cluster is never founded in its place.",
                ...states(view, logs),
                ...remainsAdvice(view),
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
    return `it runs, but has not ${wait.for === "catch-up" ? "answered" : "served a read"} in ${limit}${node?.fault ? ` (${describeFault(node.fault)})` : ""}`;
}

export function stepFailure(step: Step | Wait, observed: Observed, desired: Desired, reason: string): string {
    return lines(
        `${step.kind === "wait" ? "Gave up the" : "Could not"} ${describe(step, observed, desired)}: ${reason}.`,
        ...states(viewOf(observed, desired), new Map()),
        `Fix the cause and run \`${commandOf(desired)}\`: it goes on from here.`,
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
    const fault = node.fault ? ` (${describeFault(node.fault)})` : "";
    if (node.adopted) return `adopted, ${node.health === "ready" ? "serving" : "not serving"}${fault}`;
    const index = node.appliedIndex === undefined ? "" : `, at raft index ${node.appliedIndex}`;
    const held = node.superseded ? "with the data of a cluster that was replaced" : `with data${index}`;
    const data = node.hasData ? held : "no data";
    const running = node.hasLeader ? "running, with a leader" : "running, not serving";
    const process = node.health === "ready" ? "serving" : node.running ? running : "stopped";
    return `${process}, ${data}${node.problem && !node.failure ? ` (${node.problem.reason})` : fault}`;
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

const commandOf = ({ intent }: Desired): string => (intent === "destroy" ? "pulumi destroy" : "pulumi up");
const namesOf = (nodes: ObservedNode[]): string => nodes.map(({ name }) => name).join(", ");
const lines = (...all: string[]): string => all.join("\n");
