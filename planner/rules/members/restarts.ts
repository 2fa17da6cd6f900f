// Changes that etcd reads at start, one member at a time, and the way back from one that fails.
import { minorOf } from "../../../base/versions";
import { amend, repair, startAnew, startAsItIs, stop, type OnTicket } from "../../actions";
import type { Action } from "../../decisions";
import { RESTART, START, type Table } from "../../entries";
import { isNeededUnseen } from "../../facts/quorum-evidence";
import { withNode } from "../../history";
import type { Desired } from "../../desired";
import { canRemove, followersFirst, handOverIfQuorumStays, pauseNotice } from "../../facts/stopping";
import { hasNewAuthorities, isTampered, type Node, type QuorumRule, type Rule, type View } from "../../view";
import { mayRefresh } from "../upkeep/downgrade";

export const restartStaleVoter: QuorumRule = (view) => {
    // A voter that is about to leave is restarted only under an alarm, when its quota may keep its successor out.
    const matters = (voter: Node): boolean =>
        voter.wanted || (view.alarmed && voter.ticket?.version === view.desired.version);
    const stale = view.voters.filter(
        (voter) => matters(voter) && mayRefresh(view, voter) && voter.running && !voter.lostData,
    );
    // Restarting a voter that does not serve costs the quorum nothing, and the change may cure it.
    const sick = stale.find((voter) => !voter.ready && !isNeededUnseen(view, voter));
    if (sick) return { kind: "restart", node: sick.id };

    const [voter] = followersFirst(stale);
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    return handOverIfQuorumStays(view, voter) ?? { kind: "restart", node: voter.id };
};

/** Old patches of 3.5 kept a second member list, which an upgrade can bring to light on one member. */
export const awaitAgreement: QuorumRule = ({ readyVoters }) => {
    const voter = readyVoters.find((node) => node.disagrees);
    return voter && { kind: "wait", for: "agreement", node: voter.id };
};

export const rollBack: Rule = (view) => {
    const { nodes, voters, quorum, history } = view;
    const hasFailed = (node: Node): boolean =>
        node.failure?.during === "service" || (!quorum && history.overdue === true && node.starts !== undefined);
    const failed = (quorum ? voters : nodes).filter(
        (node) => !node.ready && hasFailed(node) && !node.lostData && !isNeededUnseen(view, node),
    );
    for (const node of failed) {
        const { id, ticket, wanted, running, rolledBack } = node;
        if (!ticket) continue;
        // The member was stopped for the change, and its new ticket could not be written.
        if (wanted && !running && !rolledBack && mayRefresh(view, node)) {
            return { kind: "roll-back", node: id, from: view.desired, written: false };
        }
        if (canGoBack(view, node)) return { kind: "roll-back", node: id, from: ticket, written: true };
    }
    return undefined;
};

function canGoBack(view: View, node: Node): boolean {
    const { nodes, quorum, desired } = view;
    const { ticket, wanted, renamed, onTrial, running } = node;
    const mayLeave = quorum && (!wanted || renamed) && !onTrial && canRemove(view, node);
    if (!ticket?.previous || mayLeave) return false;
    // If the spec has since undone or corrected the change, the coming restart cures the member.
    const willRestart = quorum ? mayRefresh(view, node) : node.stale && ticket.version === desired.version;
    if (wanted && running && !node.starts && willRestart) return false;
    const minor = minorOf(ticket.previous.version);
    if (minor >= minorOf(ticket.version)) return true;
    // Once every member has run on the new minor, etcd converts the data.
    return nodes.every(({ storageMinor = 0 }) => storageMinor <= minor) && (quorum !== undefined || !running);
}

export const haltAfterRollback: QuorumRule = ({ nodes }) => {
    const node = nodes.find(({ triedInVain }) => triedInVain);
    return node && { kind: "blocked", code: "rolled-back", node: node.id };
};

/**
 * Whether a node that must stay on its version needs a new ticket all the same. An edited one could say anything, such
 * as `force-new-cluster`, and old settings may be why its start has failed. Only a converging run has the spec for it.
 */
function mustReissue(node: Node, { desired, quorum }: View): boolean {
    const { wanted, stale, starts, ticket } = node;
    // Without a quorum, a member that is about to leave is needed too.
    const hasFailedOnOldSettings =
        (wanted || !quorum) && stale && starts !== undefined && ticket?.settings !== desired.settings;
    return desired.intent === "converge" && (isTampered(node) || hasFailedOnOldSettings);
}

/** With no ticket, nothing tells whether the data has been converted for a downgrade. The newer minor opens it either way. */
const versionThatOpens = ({ version, lastVersion = version }: Desired): string =>
    minorOf(lastVersion) > minorOf(version) ? lastVersion : version;

function describeChanges({ ticket, outdated, drift, damagedTrust }: Node, { desired }: View): string {
    if (!ticket) return "a new configuration file, since its own is missing or damaged";
    const names = desired.authorities.map((name) => `"${name}"`);
    const all = [
        ticket.version !== desired.version && `etcd ${desired.version}`,
        ticket.settings !== desired.settings && "the new settings",
        hasNewAuthorities(ticket, desired) && `trust in ${names.join(" and ")}${names.length === 1 ? " alone" : ""}`,
        outdated && (drift?.length ? "its repaired installation" : "its new template"),
        ticket.edited && "the edits to its configuration file undone",
        damagedTrust && `its CAs put back, since ${damagedTrust}`,
    ];
    return all.filter(Boolean).join(" and ");
}

declare module "../../decisions" {
    interface Steps {
        restart: OnNode;
        /** `from` is the change that has failed. If its ticket was never `written`, the node has only to be started. */
        "roll-back": OnNode & { from: { version: string; settings: string }; written: boolean };
    }
    interface Actions {
        /** Writes the configuration that the present one replaced. */
        revert: OnTicket;
    }
}

export const table: Table<"start" | "restart" | "roll-back", "revert"> = {
    steps: {
        start: {
            traits: START,
            words({ node, view, refresh }) {
                const changes = refresh
                    ? describeChanges(node, view)
                    : mustReissue(node, view) && "a new configuration file";
                return `start ${node.name} on its data${changes ? `, with ${changes}` : ""}`;
            },
            actions({ node, view, refresh }) {
                const anew = (version: string): Action[] => [
                    ...repair(node, view),
                    ...startAnew("sealed", node, view, { version }),
                ];
                if (!node.ticket) return anew(versionThatOpens(view.desired));
                if (refresh) return anew(view.desired.version);
                if (mustReissue(node, view)) return anew(node.ticket.version);
                const undismiss = node.ticket.released ? amend(node, { released: undefined }) : [];
                return [...repair(node, view), ...undismiss, startAsItIs(node, view)];
            },
        },
        restart: {
            traits: RESTART,
            words: ({ node, view }) =>
                `restart ${node.name}, with ${describeChanges(node, view)}${pauseNotice(view, node)}`,
            // The member is stopped before its ticket changes, so the ticket always describes the process that runs.
            actions: ({ node, view }) => [stop(node), ...startAnew("sealed", node, view)],
        },
        "roll-back": {
            traits: { ...RESTART, pauses: "nothing" },
            words: ({ node: { name, ticket }, written }) =>
                `put ${name} back as it was, on etcd ${(written ? ticket?.previous : ticket)?.version ?? ""}`,
            actions({ node, view, written }) {
                if (node.ticket && !written) return [startAsItIs(node, view)];
                if (!node.ticket?.previous) throw new Error(`${node.name} has no earlier ticket to go back to.`);
                const ticket = { ...node.ticket, edited: undefined, ...node.ticket.previous, previous: undefined };
                return [
                    stop(node),
                    { do: "revert", node: node.id, ticket },
                    { do: "start", node: node.id, version: ticket.version },
                ];
            },
            remember(history, { node, from: { version, settings }, written }, succeeded) {
                const reason = history.nodes[node]?.failure?.reason ?? "it runs, but does not serve";
                return withNode(history, node, {
                    rolledBack: { version, settings, reason },
                    isRollingBack: written && !succeeded,
                });
            },
        },
    },
    effects: { revert: (model, { node, ticket }) => void (model.node(node).ticket = ticket) },
};
