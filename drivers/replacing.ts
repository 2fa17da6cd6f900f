import { TicketChanged } from "./errors";
import type { TicketFiles } from "./driver";

/** A node that already has the new ticket passes, because an interrupted write is repeated. */
export function requireReplaceable(present: string | undefined, { replaces, config }: TicketFiles): void {
    if (replaces !== undefined && (present ?? null) !== replaces && present !== config) throw new TicketChanged();
}

/** A node with no ticket passes, because an interrupted erase is repeated. */
export function requireErasable(present: string | undefined, seen: string | null | undefined): void {
    if (seen !== undefined && present !== undefined && present !== seen) throw new TicketChanged();
}
