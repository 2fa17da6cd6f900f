import type { Revocation } from "../../spec/status";
import type { Desired } from "../desired";
import type { ObservedNode, Ticket } from "../observed";

/** Every revocation in the status or a ticket. An earlier cluster's tickets count, so that a restore undoes none. */
export function revocationsOf(
    nodes: Pick<ObservedNode, "ticket">[],
    { revoked = [], presumedRevoked = [] }: Pick<Desired, "revoked" | "presumedRevoked"> = {},
): Revocation[] {
    const known = new Map(revoked.map((entry) => [entry.id, entry]));
    const lists = nodes.some(({ ticket }) => ticket) ? nodes.map(({ ticket }) => ticket?.revoked) : [presumedRevoked];
    for (const list of lists) for (const entry of list ?? []) known.set(entry.id, entry);
    return [...known.values()];
}

/** The revocation fields for the ticket of a process that is about to start. */
export function enforcing(revoked: Revocation[]): Pick<Ticket, "revoked" | "closed"> {
    return revoked.length === 0 ? {} : { revoked, closed: revoked.filter(({ unused }) => !unused).length };
}

export const serialNumbersOf = (revoked: Revocation[] = []): string[] =>
    revoked.flatMap(({ kind, id }) => (kind === "certificate" ? id : []));
