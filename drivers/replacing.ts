import { TicketChanged, type TicketFiles } from "./driver";

/** A ticket that is already the new one passes, because a write that was cut short is made again. */
export function requireReplaceable(present: string | undefined, { replaces, config }: TicketFiles): void {
    if (replaces !== undefined && (present ?? null) !== replaces && present !== config) throw new TicketChanged();
}

/** A node with no ticket passes, because an erase that was cut short is made again. */
export function requireErasable(present: string | undefined, seen: string | null | undefined): void {
    if (seen !== undefined && present !== undefined && present !== seen) throw new TicketChanged();
}
