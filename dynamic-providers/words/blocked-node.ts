// Each state of one node that a person must deal with, in words: the cause, the evidence, and what to do next.
import type { Blocked } from "../../planner/decisions";
import { describeAlarms } from "../../planner/facts/alarms";
import { holdsData, wrongProgram, type Node, type View } from "../../planner/view";
import { stateOf } from "../../reconciler/report/states";
import { restoreArgument } from "./advice";
import { obstacleOf, proxyStartFailure } from "./proxies";
import { lines, logOf, replacing, states, type Logs } from "./sentences";

type Code = Extract<Blocked, { node: string }>["code"];

export function aboutNode(code: Code, node: Node, view: View, logs: Logs): string {
    const { name } = node;
    const { observed, quorum } = view;
    const alarms = describeAlarms(quorum?.alarms ?? [], observed);
    const replace = replacing(node);
    const ifGone = `If it is gone for good, make sure that it is off. Then ${replace}, and run \`pulumi up\`.`;
    switch (code) {
        case "proxy-unusable":
            return `Cannot go on with the proxy ${name}: ${obstacleOf(node)}, and run \`pulumi up\`.`;
        case "proxy-failed":
            return proxyStartFailure(node, view, logs);
        case "in-maintenance":
            return lines(
                `Cannot go on while ${name} is in maintenance, until ${node.maintenance?.until ?? ""}${node.maintenance?.by ? `, by ${node.maintenance.by}` : ""}.`,
                `Once the work on it is done, run \`etcd-cluster maintenance end ${name}\`, and then this again.`,
            );
        case "not-safe":
            return lines(
                `It is not safe to stop ${name}: the other voters that serve would not be a quorum.`,
                ...states(view, logs),
                view.voterCount < 3
                    ? "Raise `size` to 3 and run `pulumi up`. Then run this again."
                    : "Bring back the members that do not serve, with `etcd-cluster restart MEMBER` or `pulumi up`. Then run this again.",
            );
        case "cannot-restart":
            return lines(
                `Cannot stop or start ${name} as it is: ${whyUnfit(node)}.`,
                "Run `pulumi up`, which repairs it or says what stops it. Then run this again.",
            );
        case "not-back":
            return lines(
                `${name} has not come back: ${node.failure?.reason ?? stateOf(node)}. No other member was stopped after it.`,
                ...logOf(node, logs),
                `Fix the cause and run \`etcd-cluster restart ${name}\`. If it is lost, ${replace}, and run \`pulumi up\`.`,
            );
        case "command-failed":
            return lines(
                `The command failed for ${name}: ${node.command?.error ?? ""}.`,
                `${name} serves again, and the command was not run for any member after it. Correct it, and run this again.`,
            );
        case "other-cluster":
            return lines(
                `Cannot use ${name}: ${stateOf(node)}. It was left untouched.`,
                `Put this cluster's own files back on it, or ${replace}. Then run \`pulumi up\`.`,
            );
        case "unknown-cluster":
            return lines(
                "Cannot found the cluster: another cluster is already installed on its nodes, and this stack's state does not know it. Nothing there was changed.",
                ...states(view, logs),
                "If that cluster is yours, run `pulumi login` and `pulumi stack select` for the stack that made it. If its state is lost, load a saved copy with `pulumi stack import`, or pass its kit in `reclaim`. Do not run `pulumi up` here again.",
                `If no copy of the state is left, stop that cluster and copy member/snap/db from the data folder of one member. Then list other machines, add ${restoreArgument(view)} with that file, and run \`pulumi up\`.`,
                "If that cluster is someone else's, use other machines or other `ports`.",
            );
        case "unknown-data":
            return lines(
                `Cannot found the cluster: ${name} already has etcd data in ${node.dataDir ?? "its data folder"}, and no configuration file of this stack. The data was left untouched.`,
                `Move that folder away, and run \`pulumi up\`. To keep its keys, first add ${restoreArgument(view)} with a copy of its file member/snap/db.`,
            );
        case "restored-by-hand":
            return lines(
                `Cannot use ${name}: ${stateOf(node)}. That happens after a restore by hand. It was left untouched.`,
                `To keep its data, stop your clients and run \`etcdctl --endpoints ${node.clientUrl ?? ""} snapshot save FILE\`. ` +
                    `Then add ${restoreArgument(view)} with that file, and run \`pulumi up\`. Every member gets that data.`,
                quorum
                    ? `To discard its data and keep that of the other members, ${replace}, and run \`pulumi up\`.`
                    : "To end the cluster, run `pulumi destroy`.",
            );
        case "unseen":
            return lines(
                `Cannot found the cluster: ${name} ${stateOf(node)}, and may hold the data of an earlier run.`,
                "Make it reachable and run `pulumi up`.",
            );
        case "unstoppable":
            return lines(
                `Cannot start a new cluster while ${name} ${stateOf(node)}: it may go on serving as part of the old cluster. Nothing was changed.`,
                `Make it reachable and run \`pulumi up\`. ${ifGone}`,
            );
        case "unseen-seed":
            return lines(
                `Cannot go on: an earlier run was starting a new cluster on ${name}, which ${stateOf(node)}.`,
                `Make it reachable and run \`pulumi up\`. ${ifGone}`,
            );
        case "failed-join":
            return lines(
                `${quorum ? "Joining" : "Founding the cluster on"} ${name} failed: ${node.failure?.reason ?? ""}.`,
                ...logOf(node, logs),
                ...(alarms ? [`etcd takes no writes while it has an alarm: ${alarms}.`] : []),
                ...(!quorum && holdsData(node)
                    ? [
                          "It may have taken writes, so its data was kept. If it still cannot start, any change that replaces it gives that data up, and starts an empty cluster.",
                      ]
                    : []),
                (quorum ? "It is not a member, and the join changed no voter. " : "") +
                    `Fix the cause and run \`pulumi up\`, or ${replace}.`,
            );
        case "voter-down":
            return lines(
                `Cannot go on while the voter ${name} is down: ${node.failure?.reason ?? stateOf(node)}.`,
                ...logOf(node, logs),
                node.adopted
                    ? `The others have a quorum. If it is stopped, start it. If it runs, add a URL at which this machine reaches it to \`adopt.endpoints\`. If it is gone for good, ${replace}. Then run \`pulumi up\`.`
                    : `The others have a quorum. Fix the cause and run \`pulumi up\`, or ${replace}.`,
            );
        case "rolled-back":
            return lines(
                `The change failed on ${name}: ${node.rolledBack?.reason ?? ""}.`,
                ...logOf(node, logs),
                node.health === "ready"
                    ? `It was put back as it was, on etcd ${node.ticket?.version ?? ""}, and serves. No other member was restarted after it. ` +
                          "Correct the change or undo it, and run `pulumi up`."
                    : `It was put back as it was, and does not serve that way either: ${node.failure?.reason ?? stateOf(node)}. ` +
                          `Fix the cause and run \`pulumi up\`, or ${replace}.`,
            );
        case "only-voter":
            if (!node.renamed)
                return `Cannot move the data of ${name} to other directories: it is the only voter. Add a second machine or undo the change, and run \`pulumi up\`.`;
            return `Cannot replace ${name} on its own machine: it is the only voter. Add a second machine, and run \`pulumi up\`.`;
        case "wrong-program":
            return `Cannot go on with ${name}: ${wrongProgram(node)}. Make the platform run the etcd of \`version\`, stop etcd on ${name}, and run \`pulumi up\`.`;
        case "last-copy":
            return lines(
                `Cannot rebuild ${name}: it is the only voter, and runs on files that have been deleted or moved.`,
                "Do not stop it. Save its data with `etcdctl snapshot save` now.",
                node.isOnListedMachine
                    ? "Then add a second machine, and run `pulumi up`."
                    : `Then ${replace}, and run \`pulumi up\`.`,
            );
    }
}

function whyUnfit(node: Node): string {
    const { ticket, unreachable, lostData, outdated, hasUntriedTemplate, damagedTrust } = node;
    if (unreachable) return `it ${stateOf(node)}`;
    if (lostData) return "it has lost its data";
    if (!ticket || ticket.edited) return "its configuration file is missing or was edited";
    return (
        damagedTrust ??
        (outdated || hasUntriedTemplate
            ? "it would start with a change that no run has tried"
            : "an earlier run has not finished with it")
    );
}
