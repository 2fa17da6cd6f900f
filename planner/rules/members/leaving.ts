// From a voter to a node that may be deleted.
import { amend, dismiss, onMember } from "../../actions";
import type { Action } from "../../decisions";
import { BOOKKEEPING, QUICK_CHANGE, type Table } from "../../entries";
import { canRemove, followersFirst, handOverFirst, drain } from "../../facts/stopping";
import type { Node, QuorumRule, Rule, View } from "../../view";
import { isDowngrading } from "../upkeep/downgrade";
import { suspectsOf } from "./corruption";

/** etcd refuses to add a member while one of three is down, so the dead go first. */
export const removeDeadVoter: QuorumRule = (view) => {
    const voter = view.voters.find(
        (node) => !node.ready && (!node.wanted || node.lostData || node.renamed) && canRemove(view, node),
    );
    if (!voter) return undefined;
    // One missed answer is not death: a healthy voter leaves only after its successor has come.
    const mayAnswer = (voter.running || voter.unreachable) && !voter.failure;
    return mayAnswer ? { kind: "wait", for: "sign-of-life", node: voter.id } : { kind: "remove", node: voter.id };
};

/** Only voters that serve are counted, so an old one never leaves for a successor that has not passed its gate. */
export const removeSurplusVoter: QuorumRule = (view) => {
    const [voter] = followersFirst(view.readyVoters.filter((node) => !node.wanted).reverse());
    if (!voter || view.readyVoters.length <= view.desired.nodes.length || !canRemove(view, voter)) return undefined;
    if (view.observed.laggingProxy) return { kind: "wait", for: "proxy", node: voter.id };
    return drain(voter) ?? handOverFirst(view, voter) ?? { kind: "remove", node: voter.id };
};

/**
 * Removes a voter so that it joins again, if it is replaced on its own machine, its data is to move there, or its files
 * were deleted. etcd keeps running on deleted files, but would not survive a restart.
 */
export const rebuildVoter: QuorumRule = (view) => {
    // No member can join during a downgrade, so one that has its data stays until that has ended.
    const isDue = (node: Node): boolean =>
        node.lostData || (!isDowngrading(view) && (node.renamed || node.misplaced) === true);
    const [voter] = followersFirst(view.readyVoters.filter((node) => node.wanted && isDue(node)));
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    const isNeeded = !canRemove(view, voter);
    if (isNeeded && voter.lostData) return { kind: "blocked", code: "last-copy", node: voter.id };
    if (view.alarmed) return undefined;
    if (isNeeded) return { kind: "blocked", code: "only-voter", node: voter.id };
    if (view.observed.signerFault !== undefined) return { kind: "blocked", code: "signer-down" };
    return handOverFirst(view, voter) ?? { kind: "remove", node: voter.id };
};

export const retireOutsiders: Rule = ({ outsiders, alarmed }) => {
    const leaving = outsiders.filter((node) => !node.wanted || node.failure?.during === "join");
    const active = leaving.find(
        ({ running, ticket, adopted }) => (running && !adopted) || (ticket && ticket.released !== "removed"),
    );
    if (active) return { kind: "retire", node: active.id };
    const recorded = alarmed ? undefined : leaving.find((node) => node.recorded);
    return recorded && { kind: "forget", node: recorded.id };
};

/** Under an alarm etcd stores no spec, so a keeper would take the member that leaves for one to bring back. */
function markStayers(leaving: Node, view: View): Action[] {
    if (!view.alarmed || view.desired.intent === "keep") return [];
    const unmarked = view.voters.filter((voter) => voter !== leaving && !voter.ticket?.isAheadOfSpec);
    return unmarked.flatMap((voter) => amend(voter, { isAheadOfSpec: true }, { optional: true }));
}

function whyRemoved(node: Node, view: View): string {
    if (node.member?.isLearner) return node.wanted ? ", whose join has failed" : ", a learner";
    if (node.isStranded) return ", whose host is gone";
    if (node.lostData) return ", which has lost its data";
    if (suspectsOf(view).suspects.includes(node)) return ", whose data is corrupt";
    if (node.adopted) return ", which was adopted";
    if (node.renamed) return ", to rebuild it";
    if (node.wanted && node.misplaced) return ", to rebuild it in its new directories";
    return node.ready ? "" : ", which is down";
}

declare module "../../decisions" {
    interface Steps {
        lead: OnNode;
        remove: OnNode;
        retire: OnNode;
    }
    interface Actions {
        "move-leader": OnMember;
        remove: OnMember;
    }
}

export const table: Table<"lead" | "remove" | "retire", "move-leader" | "remove"> = {
    steps: {
        lead: {
            traits: QUICK_CHANGE,
            words: ({ node }) => `move leadership to ${node.name}`,
            actions: ({ node }) => [{ do: "move-leader", ...onMember(node) }],
        },
        remove: {
            traits: QUICK_CHANGE,
            words: ({ node, view }) => `remove ${node.name}${whyRemoved(node, view)}`,
            // Rewriting the ticket updates its list of the cluster's nodes. This may be the only node that a later run knows of.
            actions: ({ node, view }) => [
                ...markStayers(node, view),
                ...amend(node, {}, { optional: true }),
                { do: "remove", ...onMember(node) },
            ],
        },
        retire: {
            traits: BOOKKEEPING,
            words: ({ node }) => `stop ${node.name}`,
            actions: ({ node }) => dismiss(node, "removed"),
        },
    },
    effects: {
        "move-leader": (model, { memberId }) => void (model.leaderId = memberId),
        remove: (model, { memberId }) => void (model.members = model.members.filter(({ id }) => id !== memberId)),
    },
};
