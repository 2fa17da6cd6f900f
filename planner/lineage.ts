// A restore or a recovery begins a new cluster. Every ticket lists the requests that led to its own, which is how a
// request runs once, and how a member of an earlier cluster is known.
import type { Ticket } from "./types";

/** The longest of those on the nodes and the one that the stack's state has. */
export function lineageOf(tickets: (Ticket | undefined)[], stored: string[]): string[] {
    return tickets.reduce(
        (longest, ticket) => (ticket?.lineage && ticket.lineage.length > longest.length ? ticket.lineage : longest),
        stored,
    );
}

export function isSuperseded({ ticket, adopted }: { ticket?: Ticket; adopted?: boolean }, lineage: string[]): boolean {
    return (ticket !== undefined || adopted === true) && (ticket?.lineage?.length ?? 0) < lineage.length;
}

export const recoveryKey = (name: string): string => `recover:${name}`;
