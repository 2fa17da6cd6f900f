import { TicketChanged, type TicketFiles } from "./driver";

/** A ticket that is already the new one passes, because a write that was cut short is made again. */
export function requireReplaceable(present: string | undefined, { replaces, config }: TicketFiles): void {
    if (replaces !== undefined && (present ?? null) !== replaces && present !== config) throw new TicketChanged();
}
