// What a member runs with where the user's settings are silent. docs/reference.md gives the reasons.
import type { Settings } from "./settings";
import { seriesOf } from "../releases/versions";

const GIB = 2 ** 30;
const QUOTA = "quota-backend-bytes";
const HASH_CHECK = "experimental-compact-hash-check-enabled";

export function withDefaults(settings: Settings, version: string): Settings {
    // A retention means nothing without its mode: "1h" would be read as a number of revisions.
    const choosesCompaction = settings["auto-compaction-mode"] === "revision";
    return {
        [QUOTA]: 4 * GIB,
        ...(choosesCompaction ? {} : { "auto-compaction-mode": "periodic", "auto-compaction-retention": "1h" }),
        ...settings,
        ...hashCheck(settings, version),
    };
}

/** In bytes, as etcd reads the option: its own default for 0, and no limit below that. */
export function quotaOf(settings: Record<string, unknown>): number {
    const given = Number(settings[QUOTA] ?? 0);
    return given > 0 ? given : given === 0 ? 2 * GIB : Infinity;
}

function hashCheck(settings: Settings, version: string): Settings {
    const gates = String(settings["feature-gates"] ?? "").split(",");
    if (HASH_CHECK in settings || gates.some((gate) => /^\s*(CompactHashCheck|AllAlpha)\b/.test(gate))) return {};
    if (seriesOf(version) === "3.5") return { [HASH_CHECK]: true };
    return { "feature-gates": [...gates.filter((gate) => gate.trim()), "CompactHashCheck=true"].join(",") };
}
