// From a voter to a node that may be deleted.
import { canRemove, followersFirst, handOverFirst, type Rule } from "../../view";

/** etcd refuses to add a member while one of three is down, so the dead go first. */
export const removeDeadVoter: Rule = (view) => {
    const voter = view.voters.find(
        (node) => !node.ready && (!node.wanted || node.lostData || node.renamed) && canRemove(view, node),
    );
    if (!voter) return undefined;
    // One missed answer is not death: a healthy voter leaves only after its successor has come.
    const mayAnswer = (voter.running || voter.unreachable) && !voter.failure;
    return mayAnswer ? { kind: "wait", for: "sign-of-life", node: voter.id } : { kind: "remove", node: voter.id };
};

/** Only voters that serve are counted, so an old one never leaves for a successor that has not passed its gate. */
export const removeSurplusVoter: Rule = (view) => {
    const [voter] = followersFirst(view.readyVoters.filter((node) => !node.wanted).reverse());
    if (!voter || view.readyVoters.length <= view.desired.nodes.length || !canRemove(view, voter)) return undefined;
    if (view.observed.laggingProxy) return { kind: "wait", for: "proxy", node: voter.id };
    if (voter.listed) return { kind: "unlist", node: voter.id };
    if (voter.listed === false && voter.inService) return { kind: "wait", for: "endpoint", node: voter.id };
    return handOverFirst(view, voter) ?? { kind: "remove", node: voter.id };
};

/** etcd runs on with files that were deleted under it, but would not survive a restart. A member that is replaced on its own machine goes the same way. */
export const rebuildVoter: Rule = (view) => {
    const [voter] = followersFirst(view.readyVoters.filter((node) => node.wanted && (node.lostData || node.renamed)));
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    const isNeeded = !canRemove(view, voter);
    if (isNeeded && voter.lostData) return { kind: "blocked", by: "last-copy", node: voter.id };
    if (view.alarmed) return undefined;
    if (isNeeded) return { kind: "blocked", by: "only-voter", node: voter.id };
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
