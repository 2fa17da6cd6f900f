import type { Revocation } from "../../spec/status";
import type { Desired, ObservedNode, Ticket } from "../types";

/** All that the stack and the nodes know of, the nodes of an earlier cluster included: a restore brings none back. */
export function revocationsOf(
    nodes: Pick<ObservedNode, "ticket">[],
    { revoked = [], presumedRevoked = [] }: Pick<Desired, "revoked" | "presumedRevoked"> = {},
): Revocation[] {
    const tickets = nodes.flatMap(({ ticket }) => ticket ?? []);
    const fromNodes = tickets.length > 0 ? tickets.flatMap((ticket) => ticket.revoked ?? []) : presumedRevoked;
    return [...new Map([...revoked, ...fromNodes].map((entry) => [entry.id, entry])).values()];
}

/** What the ticket of a process that is about to start says of them. */
export function enforcing(revoked: Revocation[]): Pick<Ticket, "revoked" | "closed"> {
    return revoked.length === 0 ? {} : { revoked, closed: revoked.filter(({ unused }) => !unused).length };
}
