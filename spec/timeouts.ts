import { parseNanoseconds } from "../base/duration";
import { nearest } from "../base/nearest";
import { shown } from "../base/shown";

const DEFAULTS = { join: "5m", start: "1m", change: "1m", lock: "2m", destroy: "30s" };

export type TimeoutName = keyof typeof DEFAULTS;
/** In milliseconds. */
export type Timeouts = Record<TimeoutName | "joinExtension", number>;

/** For a learner that makes progress. A `join` that the user gives is not extended. */
const JOIN_EXTENSION_MS = 6 * 3600_000;

export function parseTimeouts(given: Record<string, unknown> = {}): Timeouts {
    const names = Object.keys(DEFAULTS);
    const stranger = Object.keys(given).find((name) => !names.includes(name));
    if (stranger !== undefined) {
        throw new Error(`\`timeouts\` has no "${stranger}". Did you mean "${nearest(stranger, names)}"?`);
    }
    const entries = Object.entries(DEFAULTS).map(([name, fallback]) => {
        const text = given[name] ?? fallback;
        const nanoseconds = typeof text === "string" ? parseNanoseconds(text.trim()) : undefined;
        if (!nanoseconds) {
            throw new Error(
                `\`timeouts.${name}\` is ${shown(text)}. Give a duration above zero with its unit, such as "${fallback}".`,
            );
        }
        return [name, nanoseconds / 1e6];
    });
    return {
        ...Object.fromEntries(entries),
        joinExtension: given.join === undefined ? JOIN_EXTENSION_MS : 0,
    } as Timeouts;
}
