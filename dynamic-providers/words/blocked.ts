// Each state of the whole cluster that a person must deal with, in words: the cause, the evidence, and what to do next.
import { withCode } from "../../base/diagnosis";
import type { Blocked } from "../../planner/decisions";
import { describeAlarms, isCorruption } from "../../planner/facts/alarms";
import { ledMembers, unaccountedMembers } from "../../planner/facts/quorum-evidence";
import { holdsUsersData } from "../../planner/rules/cluster/founding";
import { withOpenConnections } from "../../planner/rules/upkeep/revoking";
import { nodeIn, type View } from "../../planner/view";
import { hashesOf } from "../../reconciler/report/states";
import { adviceWhenShutOut, adviceWithoutQuorum, remainsAdvice, restoreArgument } from "./advice";
import { aboutNode } from "./blocked-node";
import { forceDelete, SKIP_BACKUP } from "./overrides";
import { commandOf, lines, namesOf, replacing, states, type Logs } from "./sentences";

export function explainBlock(blocked: Blocked, view: View, logs: Logs = {}): string {
    const message =
        "node" in blocked
            ? aboutNode(blocked.code, nodeIn(view, blocked.node), view, logs)
            : aboutCluster(blocked, view, logs);
    return withCode(blocked.code, message);
}

function aboutCluster(blocked: Exclude<Blocked, { node: string }>, view: View, logs: Logs): string {
    const { observed, desired } = view;
    switch (blocked.code) {
        case "foreign-member": {
            const { id, peerUrl, isLearner } = blocked.member;
            return lines(
                `Cannot change the membership: the ${isLearner ? "learner" : "voter"} ${id} at ${peerUrl} was not added by this stack, and was left alone.`,
                `If it should not be there, run \`etcdctl member remove ${id}\`, then \`${commandOf(desired)}\`.`,
            );
        }
        case "no-quorum":
            return lines(
                unaccountedMembers(view).length > 0
                    ? "Cannot go on: no quorum can be seen from here, and some members cannot be asked whether they have one."
                    : "Cannot go on: the cluster has no quorum, and no stopped member has data that it can start on.",
                ...states(view, logs),
                "No membership was changed. First try to bring back a majority of the members with their data, and undo any change that stopped them. Then run `pulumi up`.",
                "If the members' addresses have changed, change them back. etcd needs a quorum to change a member's address.",
                ...adviceWithoutQuorum(view),
            );
        case "nodes-refuse": {
            const refusing = view.nodes.filter(({ wanted, inspection }) => wanted && inspection === "refused");
            return lines(
                `Cannot go on: ${namesOf(refusing)} cannot be inspected, so this run cannot tell whether the cluster has a quorum. It may be serving its clients.`,
                ...states(view, logs),
                "No membership was changed. Fix the cause shown above, such as an expired login, and run `pulumi up`.",
                ...refusing
                    .slice(0, 1)
                    .map(
                        (node) =>
                            `Only if a node has lost its data, as after a reinstall, replace it. For ${node.name}, ${replacing(node)}.`,
                    ),
            );
        }
        case "signer-down":
            return lines(
                `Cannot go on without new certificates: ${observed.signerFault ?? ""}.`,
                "The run has stopped before the first step that needs one. Bring the signer back, and run `pulumi up`.",
            );
        case "shut-out":
            return lines(
                `Cannot go on: the cluster has a leader, according to ${namesOf(ledMembers(view))}, but this run cannot use its client ports.`,
                ...states(view, logs),
                "No membership was changed, and no data is lost.",
                adviceWhenShutOut(view),
            );
        case "ended-data":
            return lines(
                "Cannot found a cluster: an unfinished destroy has stopped the previous cluster, and these nodes still hold its data.",
                ...view.nodes
                    .filter(holdsUsersData)
                    .map(({ name, dataDir = "" }) => `  ${name}: ${dataDir}/member/snap/db`),
                `To bring that cluster back, add ${restoreArgument(view)} and run \`pulumi up\`. Use the snapshot that the destroy took, or a copy of one of these files.`,
                "To start again with no data, run `pulumi destroy` first.",
            );
        case "only-copy":
            return lines(
                `Refusing to destroy the cluster: it ${observed.holdsKeys ? "holds" : "may hold"} keys, and has no \`backup\` for a last snapshot. No member was stopped.`,
                "If you renamed, moved or removed the Cluster by mistake, put it back as it was and run `pulumi up`. To rename or move it, use `aliases`.",
                "To keep a copy, set `backup` and run `pulumi up` first.",
                `To discard the keys, set \`backup: false\` and run \`pulumi up\` first, or run this again with ${SKIP_BACKUP}=true.`,
            );
        case "open-connections":
            return lines(
                observed.quorum
                    ? `Cannot restart ${namesOf(withOpenConnections(view))} now, so a deleted credential may keep its connections there.`
                    : "Cannot revoke the credential: no quorum can be seen.",
                ...states(view, logs),
                "Run `pulumi up` with no `--target`. It heals the cluster, and then finishes the revocation.",
            );
        case "all-data-lost":
            return lines(
                "Cannot go on: no node holds the cluster's data. The package never starts an empty cluster in its place.",
                ...states(view, logs),
                ...remainsAdvice(view),
                ...(desired.claimant && !desired.epoch?.includes(desired.claimant)
                    ? ["If you took `reclaim` out before a run had finished with it, put it back and run `pulumi up`."]
                    : []),
                `Put the data back, or add ${restoreArgument(view)}, and run \`pulumi up\`.`,
                "To start again with no data, run `pulumi destroy` first.",
            );
        case "no-survivor":
            return lines(
                "Cannot take the last snapshot: no member with data can be reached. Nothing was destroyed.",
                ...states(view, logs),
                `Bring one back, or destroy without a snapshot: \`${SKIP_BACKUP}=true pulumi destroy\`.`,
            );
        case "adopted-quorum":
            return lines(
                "Cannot remove this stack's members: the adopted members would be left without a quorum.",
                ...states(view, logs),
                "Bring back the members that do not serve, and run `pulumi destroy` again.",
                `If the adopted members are gone for good, run \`${forceDelete("adopted")} pulumi destroy\`.`,
            );
        case "alarm": {
            const alarms = observed.quorum?.alarms ?? [];
            const cure = alarms.some(isCorruption)
                ? "Too few members agree to show which data is right. Bring back any member that is down, and run `pulumi up`. " +
                  "If you know that the data is sound, run `etcdctl alarm disarm` first."
                : 'Raise "quota-backend-bytes" in `settings`, and run `pulumi up`. Or delete keys, compact, and set `defragmentAboveMiB`. ' +
                  "`pulumi up` clears the alarm once every database is under 90% of its quota.";
            return lines(
                `etcd takes no writes and no new member while it has an alarm: ${describeAlarms(alarms, observed)}.`,
                cure,
            );
        }
        case "corruption":
            return lines(
                `Cannot go on: the members' data differs (${hashesOf(observed)}), and too few members agree to show which is right.`,
                "Bring back any member that is down, and run `pulumi up`.",
                "If there is still no majority, compare the members' keys yourself. Add the members that are wrong to the cluster's `replace` argument, and run `pulumi up`.",
            );
        case "unsafe":
            return lines(
                "Cannot go on: every remaining change would leave too few serving voters for a quorum.",
                ...states(view, logs),
                "Bring back the members that do not serve, then run `pulumi up`.",
            );
    }
}
