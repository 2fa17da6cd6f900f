// A moment in a cluster's history, as `restore.at` and --at take it.

/** A revision, a time in ISO 8601 and UTC, or "latest". */
export type Moment = number | string;

export const MOMENT_CURE = 'a time with its zone, such as "2027-01-14T09:30:00Z", a revision, or "latest"';

const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d:?\d\d)$/;

/** A time with no zone is refused, since a laptop and a CI runner would read it differently. */
export function momentOf(given: unknown): Moment | undefined {
    if (typeof given === "number") return Number.isSafeInteger(given) && given > 0 ? given : undefined;
    const text = typeof given === "string" ? given.trim().toUpperCase() : "";
    if (text === "LATEST") return "latest";
    if (/^\d+$/.test(text)) return momentOf(Number(text));
    const [, day = "", time = "", zone = ""] = TIME.exec(text) ?? [];
    const date = new Date(`${day}T${time}${zone.replace("UTC", "Z")}`);
    // Date takes 30 February for a day in March.
    const isReal = !Number.isNaN(date.getTime()) && new Date(day).toISOString().startsWith(day);
    return isReal ? date.toISOString() : undefined;
}
