// A restore or a recovery begins a new cluster. Every ticket lists the requests that led to its own, which is how a
// request runs once, and how a member of an earlier cluster is known.
import type { ObservedNode } from "./types";

type Holder = Pick<ObservedNode, "id" | "ticket" | "hasData" | "adopted">;

/** That of the cluster that counts: the longest of those on the nodes and the one that the stack's state has. */
export function lineageOf(nodes: Holder[], stored: string[], wanted: string[]): string[] {
    const own = nodes.filter(({ id }) => wanted.includes(id));
    // A seed that was given up may turn up again, and must not unseat a cluster that has gone on without it.
    const hasGoneOn = own.some(({ ticket, hasData }) => hasData && ticket && !ticket.released && !ticket.yieldsTo);
    return (hasGoneOn ? own : [...own, ...nodes])
        .map(({ ticket }) => ticket?.lineage ?? [])
        .reduce((longest, lineage) => (lineage.length > longest.length ? lineage : longest), stored);
}

/** It belongs to an earlier cluster, or to one that was given up. */
export function isOfAnotherLineage({ ticket, adopted }: Holder, lineage: string[]): boolean {
    return (ticket !== undefined || adopted === true) && (ticket?.lineage ?? []).join("\n") !== lineage.join("\n");
}

export const recoveryKey = (name: string): string => `recover:${name}`;

export const isRecoveryKey = (key: string): boolean => key.startsWith(recoveryKey(""));
