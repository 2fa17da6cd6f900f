// Restore and recovery: a new cluster on one node, the seed, which the others then join as usual.
import type { Decision } from "../types";
import type { Node, Rule, View } from "../view";
import { regainQuorum } from "./existence";

/** Members that still have data, the one that is furthest ahead first. */
export function survivorsOf({ nodes }: View): Node[] {
    return nodes
        .filter(({ ticket, lostData, superseded }) => ticket && !lostData && !superseded)
        .toSorted((a, b) => (b.appliedIndex ?? -1) - (a.appliedIndex ?? -1));
}

/** Once a seed has its ticket there is no way back, whatever the program says by then. */
export const finishRefounding: Rule = ({ nodes }) => {
    const seed = nodes.find(({ ticket, superseded }) => ticket?.kind === "seeded" && !superseded);
    if (seed) return { kind: "activate", node: seed.id };
    const old = nodes.find(({ superseded, adopted }) => superseded && !adopted);
    return old && { kind: "fence", node: old.id };
};

export const restore: Rule = (view) => {
    const { nodes, voters, desired, observed, lineage } = view;
    const yielding = nodes.find(({ ticket }) => ticket?.yieldsTo);
    const { seed: seedId, source: sourceId } = yielding?.ticket?.yieldsTo ?? {};
    // It may have begun the new cluster, and the old one must not start again beside that.
    const unseen = nodes.find(({ id, wanted, unreachable }) => id === seedId && wanted && unreachable);
    if (unseen) return { kind: "blocked", by: "unseen-seed", node: unseen.id };

    if (desired.restore && !lineage.includes(desired.restore.key)) {
        if (!voters.some((voter) => voter.adopted)) return refoundFrom(view, undefined);
        const reason =
            "Cannot restore while adopted members vote, since they cannot be stopped from here. Retire them first.";
        return { kind: "blocked", by: "adoption", reason };
    }
    if (!yielding) return undefined;
    // A recovery that was interrupted keeps its choice: the members that it has stopped no longer tell how far they are.
    const source = survivorsOf(view).find(({ id }) => id === sourceId);
    if (source && isRecoveryAsked(view) && !observed.quorum) return refoundFrom(view, source);
    return { kind: "unmark", node: yielding.id };
};

/** Only when starting whatever has data has brought no quorum. */
export const recover: Rule = (view) => {
    const [source] = survivorsOf(view);
    if (!source || !isRecoveryAsked(view) || regainQuorum(view)?.kind !== "blocked") return undefined;
    return refoundFrom(view, source);
};

export function isRecoveryAsked({ desired, lineage, established }: View): boolean {
    return established && desired.recover !== undefined && !lineage.includes(desired.recover);
}

function refoundFrom({ nodes }: View, source: Node | undefined): Decision | undefined {
    const wanted = nodes.filter((node) => node.wanted && !node.adopted);
    const seed = source?.wanted ? source : (wanted.find((node) => !node.unreachable) ?? wanted[0]);
    if (!seed) return undefined;
    if (!seed.unreachable) return { kind: "refound", node: seed.id, source: source?.id };
    return seed.failure
        ? { kind: "blocked", by: "unseen", node: seed.id }
        : { kind: "wait", for: "contact", node: seed.id };
}
