import * as v from "valibot";
import { LIMITS } from "../../base/limits";
import { givenEntries, must, optional, refusing, strangerAmong, type Schema } from "../checks";
import { millisecondsOf } from "./durations";

const DEFAULTS = { join: "5m", start: "1m", place: "10m", change: "1m", lock: "2m", destroy: "30s" };
const NAMES = Object.keys(DEFAULTS);

export type TimeoutName = keyof typeof DEFAULTS;
/** In milliseconds. */
export type Timeouts = Record<TimeoutName | "joinExtension", number>;

/** How much longer a learner that makes progress may take. A `join` that the user sets is not extended. */
const JOIN_EXTENSION_MS = 6 * 3600_000;

const LONGEST_MS = LIMITS.timeoutHours * 3600_000;

/** One timeout, as the user wrote it. Its message suggests `example`. */
export const timeoutLike = (example: string): Schema<string> =>
    must(
        (text) => millisecondsOf(text) > 0 && millisecondsOf(text) <= LONGEST_MS,
        `a duration above zero with its unit, such as "${example}", of at most "${LIMITS.timeoutHours}h"`,
    );

const durations = Object.entries(DEFAULTS).map(([name, example]) => [name, optional(timeoutLike(example))] as const);

/** The state keeps them as the user wrote them. */
export const timeouts = v.pipe(
    refusing(givenEntries, (given) => {
        const stranger = Object.keys(given).find((name) => !NAMES.includes(name));
        return stranger !== undefined && strangerAmong(NAMES, stranger);
    }),
    v.object(Object.fromEntries(durations)),
);

/** Takes what the state holds. An earlier release may have stored a timeout that is over the limit, which must not stop a destroy. */
export function parseTimeouts(given: Record<string, unknown> = {}): Timeouts {
    const all = Object.entries(DEFAULTS);
    return {
        ...Object.fromEntries(
            all.map(([name, text]) => [name, Math.min(millisecondsOf(given[name] ?? text), LONGEST_MS)]),
        ),
        joinExtension: given.join === undefined ? JOIN_EXTENSION_MS : 0,
    } as Timeouts;
}
