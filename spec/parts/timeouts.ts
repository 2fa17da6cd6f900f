import * as v from "valibot";
import { parseNanoseconds } from "../../base/duration";
import { nearest } from "../../base/nearest";
import { DAY_MS } from "../../etcd/pki/pki";
import { givenEntries, must, optional, parse, refusing } from "../checks";

const DEFAULTS = { join: "5m", start: "1m", change: "1m", lock: "2m", destroy: "30s" };
const NAMES = Object.keys(DEFAULTS);

export type TimeoutName = keyof typeof DEFAULTS;
/** In milliseconds. */
export type Timeouts = Record<TimeoutName | "joinExtension", number>;

/** How much longer a learner that makes progress may take. A `join` that the user sets is not extended. */
const JOIN_EXTENSION_MS = 6 * 3600_000;

const millisecondsOf = (text: unknown): number =>
    typeof text === "string" ? (parseNanoseconds(text.trim()) ?? 0) / 1e6 : 0;

const durations = Object.entries(DEFAULTS).map(([name, example]) => {
    const cure = `a duration above zero with its unit, such as "${example}"`;
    return [name, optional(must<string>((text) => millisecondsOf(text) > 0, cure))] as const;
});

/** The state keeps them as the user wrote them. */
export const timeouts = v.pipe(
    refusing(givenEntries, (given) => {
        const stranger = Object.keys(given).find((name) => !NAMES.includes(name));
        return stranger !== undefined && `has no "${stranger}". Did you mean "${nearest(stranger, NAMES)}"?`;
    }),
    v.object(Object.fromEntries(durations)),
);

export function parseTimeouts(given: Record<string, unknown> = {}): Timeouts {
    const all = Object.entries({ ...DEFAULTS, ...parse(timeouts, given, "timeouts") });
    return {
        ...Object.fromEntries(all.map(([name, text]) => [name, millisecondsOf(text)])),
        joinExtension: given.join === undefined ? JOIN_EXTENSION_MS : 0,
    } as Timeouts;
}

/** The milliseconds in a number of days, or in a duration as Go writes it. Undefined if that is less than `leastMs`. */
export function parseAge(given: unknown, leastMs: number): number | undefined {
    const days = typeof given === "string" && /^(\d{1,5})d$/.exec(given.trim())?.[1];
    const milliseconds = days ? Number(days) * DAY_MS : Math.round(millisecondsOf(given));
    return milliseconds >= leastMs ? milliseconds : undefined;
}
