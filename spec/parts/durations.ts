import { parseNanoseconds } from "../../base/duration";
import { LIMITS } from "../../base/limits";
import { DAY_MS } from "../../etcd/pki/pki";

const OLDEST_MS = LIMITS.ageDays * DAY_MS;

/** 0 for what is not a duration. */
export const millisecondsOf = (text: unknown): number =>
    typeof text === "string" ? (parseNanoseconds(text.trim()) ?? 0) / 1e6 : 0;

/** The milliseconds in a number of days, or in a duration as Go writes it. Undefined if that is less than `leastMs`, or over the limit. */
export function parseAge(given: unknown, leastMs: number): number | undefined {
    const days = typeof given === "string" && /^(\d+)d$/.exec(given.trim())?.[1];
    const milliseconds = days ? Number(days) * DAY_MS : Math.round(millisecondsOf(given));
    return milliseconds >= leastMs && milliseconds <= OLDEST_MS ? milliseconds : undefined;
}
