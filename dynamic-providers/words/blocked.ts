// Each state that a person must deal with, in words: the member, the evidence, and what to do next.
import type { Blocked } from "../../planner/decisions";
import { describeAlarms, isCorruption } from "../../planner/facts/alarms";
import { ledMembers, unaccountedMembers } from "../../planner/facts/quorum-evidence";
import { holdsUsersData } from "../../planner/rules/cluster/existence";
import { withOpenConnections } from "../../planner/rules/upkeep/revoking";
import type { Desired, ObservedNode } from "../../planner/types";
import { nodeIn, wrongProgram, type Node, type View } from "../../planner/view";
import type { Outcome } from "../../reconciler/outcome";
import { hashesOf, stateOf } from "../../reconciler/report/states";
import { adviceWhenShutOut, adviceWithoutQuorum, remainsAdvice, restoreArgument } from "./advice";
import { forceDelete, SKIP_BACKUP } from "./overrides";
import { obstacleOf, proxyStartFailure } from "./proxies";

type Logs = Outcome["logs"];

export function explainBlock(blocked: Blocked, view: View, logs: Logs = {}): string {
    if ("node" in blocked) return aboutNode(blocked.code, nodeIn(view, blocked.node), view, logs);
    const { observed, desired } = view;
    switch (blocked.code) {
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
                `Bring back those that do not serve. If the adopted members are gone for good, run \`${forceDelete("adopted")} pulumi destroy\`.`,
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

function aboutNode(code: Extract<Blocked, { node: string }>["code"], node: Node, view: View, logs: Logs): string {
    const { observed } = view;
    const alarms = describeAlarms(observed.quorum?.alarms ?? [], observed);
    const replace = `add "${node.name}" to the cluster's \`replace\` argument`;
    switch (code) {
        case "proxy-unusable":
            return `Cannot go on with the proxy ${node.name}: ${obstacleOf(node)}, and run \`pulumi up\`.`;
        case "proxy-failed":
            return proxyStartFailure(node, view, logs);
        case "other-cluster":
            return (
                `Cannot use ${node.name}: ${stateOf(node)}. It was left untouched. ` +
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
                ...(alarms ? [`etcd takes no writes while it has an alarm: ${alarms}.`] : []),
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

export function states({ nodes }: View, logs: Logs): string[] {
    return nodes.flatMap((node) => [
        `  ${node.name}: ${stateOf(node)}${node.failure ? `; ${node.failure.reason}` : ""}${node.rolledBack ? "; it was put back as it was before the change" : ""}`,
        ...logOf(node, logs).map((line) => `    ${line}`),
    ]);
}

function logOf(node: ObservedNode, logs: Logs): string[] {
    const log = logs[node.id] ?? [];
    return log.length === 0 ? [] : [`The last lines of the log of ${node.name}:`, ...log.map((line) => `  | ${line}`)];
}

export const commandOf = ({ intent }: Desired): string => (intent === "destroy" ? "pulumi destroy" : "pulumi up");
const namesOf = (nodes: ObservedNode[]): string => nodes.map(({ name }) => name).join(", ");
const lines = (...all: string[]): string => all.join("\n");
