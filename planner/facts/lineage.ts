// A restore or a recovery begins a new cluster. Every ticket lists the requests that led to its own, which is how a
// request runs once, and how a member of an earlier cluster is known.
import { partsOfRestoreKey } from "../../spec/requests";
import type { ObservedNode } from "../types";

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

/**
 * Content is restored once, whatever its file is called. A run that failed has left its request in the lineage and not
 * in the `stored` one. That request is still in the program, and does not run again if its file has changed since.
 */
export function hasRestored(key: string, lineage: string[], stored: string[]): boolean {
    const { request, content } = partsOfRestoreKey(key);
    return lineage.some((earlier, index) => {
        const ran = partsOfRestoreKey(earlier);
        const isSameRequest = request !== undefined && ran.request === request && index >= stored.length;
        return earlier === key || isSameRequest || (content !== undefined && ran.content === content);
    });
}
