// A restore or a recovery begins a new cluster. A cluster's lineage lists the requests that led to it, and is in every
// ticket. That is how a request runs only once, and how a member of an earlier cluster is recognised.
import { partsOfRestoreKey } from "../../spec/requests";
import type { ObservedNode } from "../observed";
import { hasStandingTicket } from "./guard";

type Holder = Pick<ObservedNode, "id" | "ticket" | "hasData" | "adopted">;

/** The current cluster's lineage: the longest of those in the tickets and the one `stored` in the status. */
export function lineageOf(nodes: Holder[], stored: string[], wanted: string[]): string[] {
    const own = nodes.filter(({ id }) => wanted.includes(id));
    // An abandoned seed may turn up again, and must not displace a cluster that has gone on without it.
    const hasGoneOn = own.some((node) => node.hasData && hasStandingTicket(node));
    return (hasGoneOn ? own : [...own, ...nodes])
        .map(({ ticket }) => ticket?.lineage ?? [])
        .reduce((longest, lineage) => (lineage.length > longest.length ? lineage : longest), stored);
}

/** Whether the node belongs to an earlier cluster, or to one whose restore or recovery was abandoned. */
export function isOfAnotherLineage({ ticket, adopted }: Holder, lineage: string[]): boolean {
    return (ticket !== undefined || adopted === true) && (ticket?.lineage ?? []).join("\n") !== lineage.join("\n");
}

/**
 * Content is restored once, whatever its file is called. A run that failed leaves its request in the tickets' lineage
 * but not in the `stored` one. That request is still in the spec, and must not run again even if its file has changed.
 */
export function hasRestored(key: string, lineage: string[], stored: string[]): boolean {
    const { request, content } = partsOfRestoreKey(key);
    return lineage.some((earlier, index) => {
        const ran = partsOfRestoreKey(earlier);
        const isSameRequest = request !== undefined && ran.request === request && index >= stored.length;
        return earlier === key || isSameRequest || (content !== undefined && ran.content === content);
    });
}
