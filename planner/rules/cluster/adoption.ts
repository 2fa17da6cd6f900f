// Members that something else built. They count as wanted until they are retired, and are never started or stopped.
import { BOOKKEEPING, type Table } from "../../entries";
import { canRemove, followersFirst, handOverFirst } from "../../facts/stopping";
import type { Rule } from "../../view";
import { disarmNoSpace } from "../upkeep/disarming";
import { hasLiveTicket } from "../../facts/guard";

export const refuseRotationBesideAdopted: Rule = ({ voters, desired }) => {
    const voter = voters.find((node) => node.adopted);
    if (!voter || desired.authorities.length <= 1) return undefined;
    return { kind: "rejected", code: "rotation-beside-adopted", node: voter.id };
};

/** A destroy removes our own members and keeps the adopted cluster alive. So it never stops a voter, even when overdue. */
export const leaveAdoptedCluster: Rule = (view) => {
    const { nodes, voters, learners, observed, quorum, history, desired } = view;
    if (!quorum) {
        const mayVote = nodes.some(hasLiveTicket);
        if (!desired.hasAdopted || !mayVote) return undefined;
        return history.overdue ? { kind: "blocked", code: "adopted-quorum" } : { kind: "wait", for: "election" };
    }
    if (!desired.hasAdopted || !voters.some((voter) => voter.adopted)) return undefined;
    const own = followersFirst(voters.filter((voter) => !voter.adopted));
    const leaving =
        learners.find((node) => !node.adopted) ??
        [...own.filter((voter) => !voter.ready), ...own].find((voter) => canRemove(view, voter));
    if (leaving) return handOverFirst(view, leaving) ?? { kind: "remove", node: leaving.id };
    if (own.length > 0)
        return history.overdue ? { kind: "blocked", code: "adopted-quorum" } : { kind: "wait", for: "election" };
    const hasTraces = observed.owner !== undefined || nodes.some((node) => node.recorded) || history.isDisowning;
    if (!hasTraces) return { kind: "done", code: "done" };
    return disarmNoSpace(view) ?? { kind: "disown" };
};

declare module "../../decisions" {
    interface Steps {
        disown: object;
    }
    interface Actions {
        "erase-records": object;
    }
}

export const table: Table<"disown", "erase-records"> = {
    steps: {
        disown: {
            traits: BOOKKEEPING,
            words: () => "delete this stack's keys from the adopted cluster",
            actions: () => [{ do: "erase-records" }],
            remember: (history, _step, succeeded) => ({ ...history, isDisowning: !succeeded }),
        },
    },
    effects: {
        "erase-records"(model) {
            model.owner = undefined;
            for (const node of model.nodes) node.recorded = false;
        },
    },
};
