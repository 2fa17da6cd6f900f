// The settings that a member gets unless the user sets them. docs/reference.md gives the reasons.
import type { Settings } from "./settings";
import { seriesOf } from "../releases/versions";

const GIB = 2 ** 30;
const QUOTA = "quota-backend-bytes";
const HASH_CHECK = "experimental-compact-hash-check-enabled";

export function withDefaults(settings: Settings, version: string): Settings {
    // Our default retention suits only periodic mode. In revision mode, "1h" would be read as a number of revisions.
    const choosesCompaction = settings["auto-compaction-mode"] === "revision";
    return {
        [QUOTA]: 4 * GIB,
        ...(choosesCompaction ? {} : { "auto-compaction-mode": "periodic", "auto-compaction-retention": "1h" }),
        ...settings,
        ...hashCheck(settings, version),
    };
}

/** The quota in bytes. As in etcd, 0 means etcd's default, and a negative value means no limit. */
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
