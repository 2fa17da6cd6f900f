// Restore and recovery: a new cluster on one node, the seed, which the others then join as usual.
import { minorOf } from "../../../base/versions";
import type { Decision } from "../../decisions";
import { hasRestored } from "../../facts/lineage";
import { ledMembers, unaccountedMembers } from "../../facts/quorum-evidence";
import { majority, type Node, type Rule, type View } from "../../view";
import { regainQuorum } from "./existence";

/** Members that still have data, the one that is furthest ahead first. */
export function survivorsOf({ nodes }: View): Node[] {
    return nodes
        .filter(({ ticket, lostData }) => ticket && !lostData)
        .toSorted((a, b) => (b.appliedIndex ?? -1) - (a.appliedIndex ?? -1));
}

/** A survivor whose raft index is unknown, so it may be furthest ahead. The user rules it out by replacing it. */
export function unrankedSurvivor(view: View): Node | undefined {
    const survivors = survivorsOf(view);
    const unranked = survivors.find(
        ({ wanted, renamed, appliedIndex }) => wanted && !renamed && appliedIndex === undefined,
    );
    return survivors.length > 1 ? unranked : undefined;
}

/** Once a seed has its ticket there is no way back, whatever the spec says by then. */
export const finishRefounding: Rule = ({ nodes, lineage, quorum, desired }) => {
    const seed = nodes.find(({ ticket, superseded }) => ticket?.kind === "seeded" && !superseded);
    if (seed?.ticket && minorOf(seed.ticket.version) > minorOf(desired.version))
        return { kind: "rejected", code: "seed-version", node: seed.id };
    if (seed) return { kind: "activate", node: seed.id };
    // Old members are parked only once the new cluster serves. Until then their `yieldsTo` leads a run to the seed.
    const old = quorum && nodes.find(({ ticket }) => ticket && (ticket.lineage?.length ?? 0) < lineage.length);
    return old && { kind: "fence", node: old.id };
};

export const restore: Rule = (view) => {
    const { nodes, desired, quorum, lineage } = view;
    const yielding = nodes.find(({ ticket, superseded }) => ticket?.yieldsTo && !superseded);
    const { seed: seedId, source: sourceId } = yielding?.ticket?.yieldsTo ?? {};
    // An unreachable seed may have begun the new cluster, and the old one must not start again beside it.
    const unseen = nodes.find(({ id, wanted, unreachable }) => id === seedId && wanted && unreachable);
    if (unseen) return { kind: "blocked", code: "unseen-seed", node: unseen.id };

    const keys = desired.restore ? [desired.restore.key, ...(desired.restore.spellings ?? [])] : [];
    if (desired.restore && !keys.some((key) => hasRestored(key, lineage, desired.lineage)))
        return refoundFrom(view, undefined);
    if (!yielding) return undefined;
    // An interrupted recovery keeps its source, unless a member that it never considered has come back.
    const survivors = survivorsOf(view);
    const source = survivors.find(({ id }) => id === sourceId);
    const hasQuorum = quorum !== undefined || ledMembers(view).length > 0;
    const stands = isRecoveryAsked(view) && !hasQuorum && survivors.every(({ ticket }) => ticket?.yieldsTo);
    return source && stands ? refoundFrom(view, source) : { kind: "unmark", node: yielding.id };
};

/** A recovery runs only if starting every node with data has brought no quorum, and the members say they have none. */
export const recover: Rule = (view) => {
    if (!isRecoveryAsked(view)) return undefined;
    // An unspent request would run at the next lost quorum, which nobody has asked for.
    if (view.quorum) return view.voters.some(({ ticket }) => ticket) ? { kind: "spend-recovery" } : undefined;
    if (ledMembers(view).length > 0) {
        // A member that has just lost its leader takes a moment to notice.
        const isSure = view.history.overdue && ledMembers(view).some(({ ticket }) => ticket);
        return isSure ? { kind: "spend-recovery" } : undefined;
    }
    if (unaccountedMembers(view).some(({ running }) => running)) return undefined;
    const [source] = survivorsOf(view);
    if (!source || unrankedSurvivor(view) || regainQuorum(view)?.kind !== "blocked") return undefined;
    return refoundFrom(view, source);
};

export function isRecoveryAsked({ desired, lineage, spent, established }: View): boolean {
    return established && desired.recover !== undefined && ![...lineage, ...spent].includes(desired.recover);
}

export function mayHaveAdopted({ voters, quorum, desired, lineage }: View): boolean {
    return quorum ? voters.some(({ adopted }) => adopted) : desired.hasAdopted === true && lineage.length === 0;
}

function refoundFrom(view: View, source: Node | undefined): Decision | undefined {
    const { nodes, voters, voterCount } = view;
    if (mayHaveAdopted(view)) return { kind: "rejected", code: "refound-beside-adopted" };
    // Members that cannot be stopped may go on as the old cluster, so the user must replace each by name.
    const cutOff = voters.filter(({ unreachable }) => unreachable);
    const unseen = nodes.find(({ isCountedOn, unreachable }) => isCountedOn && unreachable);
    if (unseen && !unseen.failure && !view.history.overdue) return { kind: "wait", for: "contact", node: unseen.id };
    const obstacle = unseen ?? (cutOff.length >= majority(voterCount) ? cutOff[0] : undefined);
    if (obstacle) return { kind: "blocked", code: "unstoppable", node: obstacle.id };

    const seed = source?.wanted ? source : nodes.find(({ wanted }) => wanted);
    return seed && { kind: "refound", node: seed.id, source: source?.id };
}
