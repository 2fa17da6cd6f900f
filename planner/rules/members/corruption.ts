// Members whose data differs from the others'.
import { QUICK_CHANGE, type Table } from "../../entries";
import { isCorruption } from "../../facts/alarms";
import { canRemove, followersFirst, handOverFirst } from "../../facts/stopping";
import { majority, type Node, type QuorumRule, type View } from "../../view";

/** The voters whose data is in doubt. `proven` if a majority has outvoted them. */
export function suspectsOf({ voters, voterCount, quorum }: View): { suspects: Node[]; proven: boolean } {
    const hashed = voters.filter(({ hash }) => hash !== undefined);
    const sharing = (node: Node): number => hashed.filter(({ hash }) => hash === node.hash).length;
    const accused = quorum?.alarms.filter(isCorruption).map(({ memberId }) => memberId);
    if (hashed.every((node) => sharing(node) === hashed.length)) {
        // etcd blames whoever differs from the leader, so its alarm is believed only if a majority of the others agree.
        const named = voters.filter(({ member }) => member && accused?.includes(member.id));
        const others = hashed.filter((node) => !named.includes(node));
        return { suspects: others.length >= majority(voterCount) ? named : [], proven: true };
    }
    const suspects = hashed.filter((node) => sharing(node) < majority(voterCount));
    return { suspects, proven: suspects.length < hashed.length };
}

export const enableComparison: QuorumRule = ({ quorum }) =>
    quorum.awaitsWrite ? { kind: "move-revision" } : undefined;

/** This precedes any join, since a corrupt leader would pass its data on. The node then joins again as usual. */
export const removeCorruptVoter: QuorumRule = (view) => {
    const { suspects, proven } = suspectsOf(view);
    if (suspects.length === 0) return undefined;
    // Without a majority only the user can choose, by keeping some and not others.
    const chosen = suspects.filter((node) => !node.wanted || node.renamed);
    const candidates = proven ? suspects : chosen.length < suspects.length ? chosen : [];
    const voter = followersFirst(candidates).find((node) => canRemove(view, node) && !(node.adopted && node.wanted));
    if (!voter) return { kind: "blocked", code: "corruption" };
    return handOverFirst(view, voter, candidates) ?? { kind: "remove", node: voter.id };
};

declare module "../../decisions" {
    interface Steps {
        "move-revision": object;
    }
    interface Actions {
        "move-revision": object;
    }
}

export const table: Table<"move-revision", "move-revision"> = {
    steps: {
        "move-revision": {
            traits: QUICK_CHANGE,
            words: () => "write a key of the package's own, so that the members' data can be compared",
            actions: () => [{ do: "move-revision" }],
        },
    },
    effects: { "move-revision": (model) => void (model.awaitsWrite = false) },
};
