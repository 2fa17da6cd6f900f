const NANOSECONDS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };
const TERM = /(\d+(?:\.\d+)?)(ns|us|µs|ms|s|m|h)/g;

/** Reads a duration as Go, and so etcd and Pulumi, write it ("1h30m"). Undefined if it is not one. */
export function parseNanoseconds(text: string): number | undefined {
    if (text === "0") return 0;
    if (text === "" || text.replace(TERM, "") !== "") return undefined;
    let total = 0;
    for (const [, amount, unit] of text.matchAll(TERM)) total += Number(amount) * (NANOSECONDS[unit ?? ""] ?? NaN);
    return Math.round(total);
}
