// Changes that etcd reads at start, one member at a time, and the way back from one that fails.
import { minorOf } from "../../facts/minors";
import { isNeededUnseen } from "../../facts/quorum-evidence";
import { canRemove, followersFirst, handOverIfSpared, type Node, type Rule, type View } from "../../view";
import { mayRefresh } from "../upkeep/downgrade";

export const restartStaleVoter: Rule = (view) => {
    // One that is about to leave matters only while its quota keeps its successor out.
    const matters = (voter: Node): boolean =>
        voter.wanted || (view.alarmed && voter.ticket?.version === view.desired.version);
    const stale = view.voters.filter(
        (voter) => matters(voter) && mayRefresh(view, voter) && voter.running && !voter.lostData,
    );
    // One that does not serve takes nothing from the quorum, and the change may be its cure.
    const sick = stale.find((voter) => !voter.ready && !isNeededUnseen(view, voter));
    if (sick) return { kind: "restart", node: sick.id };

    const [voter] = followersFirst(stale);
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    return handOverIfSpared(view, voter) ?? { kind: "restart", node: voter.id };
};

/** Old patches of 3.5 kept a second member list, which an upgrade can bring to light on one member. */
export const awaitAgreement: Rule = ({ readyVoters }) => {
    const voter = readyVoters.find((node) => node.disagrees);
    return voter && { kind: "wait", for: "agreement", node: voter.id };
};

export const rollBack: Rule = (view) => {
    const { nodes, voters, observed } = view;
    const hasFailed = (node: Node): boolean =>
        node.failure?.during === "service" || (!observed.quorum && observed.overdue === true && node.starting === true);
    const failed = (observed.quorum ? voters : nodes).filter(
        (node) => !node.ready && hasFailed(node) && !node.lostData && !isNeededUnseen(view, node),
    );
    for (const node of failed) {
        const { id, ticket, wanted, running, rolledBack } = node;
        if (!ticket) continue;
        // It was stopped for the change, and its new ticket could not be written.
        if (wanted && !running && !rolledBack && mayRefresh(view, node)) {
            return { kind: "roll-back", node: id, from: view.desired, written: false };
        }
        if (canGoBack(view, node)) return { kind: "roll-back", node: id, from: ticket, written: true };
    }
    return undefined;
};

function canGoBack(view: View, node: Node): boolean {
    const { nodes, observed, desired } = view;
    const { ticket, wanted, renamed, onTrial, running } = node;
    const mayLeave = observed.quorum && (!wanted || renamed) && !onTrial && canRemove(view, node);
    if (!ticket?.previous || mayLeave) return false;
    // A change that the program has since taken back or corrected is cured by the restart that is still to come.
    const willRestart = observed.quorum ? mayRefresh(view, node) : node.stale && ticket.version === desired.version;
    if (wanted && running && !node.starting && willRestart) return false;
    const minor = minorOf(ticket.previous.version);
    if (minor >= minorOf(ticket.version)) return true;
    // Once every member has run on the new minor, etcd converts the data.
    return nodes.every(({ storageMinor = 0 }) => storageMinor <= minor) && (observed.quorum !== undefined || !running);
}

export const haltAfterRollback: Rule = ({ nodes }) => {
    const node = nodes.find(({ triedInVain }) => triedInVain);
    return node && { kind: "blocked", by: "rolled-back", node: node.id };
};
