import type { Revocation } from "../../spec/status";
import type { Desired, ObservedNode, Ticket } from "../types";

/** Every revocation in the status or a ticket. An earlier cluster's tickets count, so that a restore undoes none. */
export function revocationsOf(
    nodes: Pick<ObservedNode, "ticket">[],
    { revoked = [], presumedRevoked = [] }: Pick<Desired, "revoked" | "presumedRevoked"> = {},
): Revocation[] {
    const tickets = nodes.flatMap(({ ticket }) => ticket ?? []);
    const fromNodes = tickets.length > 0 ? tickets.flatMap((ticket) => ticket.revoked ?? []) : presumedRevoked;
    return [...new Map([...revoked, ...fromNodes].map((entry) => [entry.id, entry])).values()];
}

/** The revocation fields for the ticket of a process that is about to start. */
export function enforcing(revoked: Revocation[]): Pick<Ticket, "revoked" | "closed"> {
    return revoked.length === 0 ? {} : { revoked, closed: revoked.filter(({ unused }) => !unused).length };
}
