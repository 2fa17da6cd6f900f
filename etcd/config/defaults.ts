// The settings that a member gets unless the user sets them. docs/reference.md gives the reasons.
import { STRONG_SUITES } from "./cipher-suites";
import { TOKEN_KEY_FILE } from "./config";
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

/**
 * Adds the defaults that were chosen when the cluster was created: strict TLS and JWTs. An older cluster never gets
 * them, since they could lock out its clients.
 */
export function withCreationDefaults(
    settings: Settings,
    { hasStrictTls, tokenKey }: { hasStrictTls?: boolean; tokenKey?: string },
    tlsDir: string,
): Settings {
    const hasSuites = hasStrictTls && settings["tls-min-version"] !== "TLS1.3";
    return {
        ...(hasSuites && { "tls-min-version": "TLS1.2", "cipher-suites": [...STRONG_SUITES] }),
        ...(tokenKey && { "auth-token": `jwt,sign-method=HS256,priv-key=${tlsDir}/${TOKEN_KEY_FILE}` }),
        ...settings,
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
