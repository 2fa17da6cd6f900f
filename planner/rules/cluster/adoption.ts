// Members that something else built. They count as wanted until they are retired, and are never started or stopped.
import { canRemove, followersFirst, handOverFirst, type Rule } from "../../view";
import { disarmNoSpace } from "../upkeep/disarming";

export const refuseRotationBesideAdopted: Rule = ({ voters, desired }) => {
    const voter = voters.find((node) => node.adopted);
    if (!voter || desired.authorities.length <= 1) return undefined;
    const reason =
        `Cannot rotate the CA while the adopted member ${voter.name} votes, since it would not trust the new one. ` +
        "Leave one name in `certificates.authorities` until a run with `adopt.retire` has finished.";
    return { kind: "blocked", by: "adoption", reason };
};

/** A destroy takes our own members out, and leaves the adopted ones a cluster. So it stops no voter, however long it takes. */
export const leaveAdoptedCluster: Rule = (view) => {
    const { nodes, voters, learners, observed, desired } = view;
    if (!observed.quorum) {
        const mayVote = nodes.some(({ ticket }) => ticket && !ticket.released);
        if (!desired.hasAdopted || !mayVote) return undefined;
        return observed.overdue ? { kind: "blocked", by: "adopted-quorum" } : { kind: "wait", for: "election" };
    }
    if (!desired.hasAdopted || !voters.some((voter) => voter.adopted)) return undefined;
    const own = followersFirst(voters.filter((voter) => !voter.adopted));
    const leaving =
        learners.find((node) => !node.adopted) ??
        [...own.filter((voter) => !voter.ready), ...own].find((voter) => canRemove(view, voter));
    if (leaving) return handOverFirst(view, leaving) ?? { kind: "remove", node: leaving.id };
    if (own.length > 0)
        return observed.overdue ? { kind: "blocked", by: "adopted-quorum" } : { kind: "wait", for: "election" };
    if (observed.owner === undefined && !nodes.some((node) => node.recorded)) return { kind: "done" };
    return disarmNoSpace(view) ?? { kind: "disown" };
};
