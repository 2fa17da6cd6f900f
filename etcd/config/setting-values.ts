// What etcd does with one value of the right type: it exits on some, and silently reads others in another sense.
import { parseNanoseconds } from "../../base/duration";
import { LIMITS } from "../../base/limits";
import { nearest } from "../../base/nearest";
import { shown } from "../../base/shown";
import type { Minor } from "../releases/versions";
import { cipherSuitesFault } from "./cipher-suites";
import { FEATURE_GATES, FLOORS, plainNameOf, type SettingType, type SettingValue } from "./setting-catalog";

const SECOND_NS = 1e9;
/** Go's durations overflow at 292 years. */
const LONGEST = { words: "100 years", hours: 876_000, seconds: 876_000 * 3600 };

type Rule<Value> = (value: Value, minors: readonly Minor[]) => string | false | undefined;

const upTo =
    (most: number): Rule<number> =>
    (value) =>
        value > most && `Pass at most ${most}.`;
const notRaised =
    (least: string): Rule<number> =>
    (value) =>
        value > 0 && value < (parseNanoseconds(least) ?? 0) && `etcd would raise it. Pass "${least}" or more.`;

const NUMBERS: Partial<Record<string, Rule<number>>> = {
    "auth-token-ttl": upTo(LONGEST.seconds),
    "bcrypt-cost": (cost) => (cost < 4 || cost > 31) && "etcd would use 10 instead. Pass a cost from 4 to 31.",
    // etcd turns it into bytes, which would overflow.
    "bootstrap-defrag-threshold-megabytes": upTo(2 ** 43),
    "compact-hash-check-time": (time) => time === 0 && "etcd would not start. Pass a duration above zero.",
    "distributed-tracing-sampling-rate": upTo(1_000_000),
    "grpc-keepalive-interval": notRaised("1s"),
    "max-concurrent-streams": upTo(2 ** 32 - 1),
    "quota-backend-bytes": upTo(LIMITS.quotaGiB * 2 ** 30),
    "watch-progress-notify-interval": notRaised("100ms"),
};

const ORIGIN = /^https?:\/\/([\w.-]+|\[[\da-f:.]+\]):\d+$/i;
const HOST = /^(\*|[\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*)$/i;

const TEXTS: Partial<Record<string, Rule<string>>> = {
    "auth-token": authTokenFault,
    "auto-compaction-retention": retentionFault,
    "cipher-suites": (names) => cipherSuitesFault(itemsOf(names)),
    cors: (origins) =>
        origins !== "*" &&
        origins !== "" &&
        !origins.split(",").every((origin) => ORIGIN.test(origin.trim())) &&
        'etcd would not start. Pass "*" alone, or each origin with its port and no path, such as "https://example.com:8443".',
    "distributed-tracing-address": (address) =>
        /^https?:\/\//i.test(address) &&
        'etcd would send no trace. Pass a host and a port with no scheme, such as "localhost:4317".',
    "feature-gates": gatesFault,
    "host-whitelist": (hosts) =>
        !itemsOf(hosts).every((host) => HOST.test(host)) &&
        "etcd compares each item, as it is written, with a request's host name. Pass names with no space, scheme or port.",
    "v2-deprecation"(stage, minors) {
        if (minors.includes("3.5") || stage === "write-only") return undefined;
        if (minors.includes("3.6") && stage === "write-only-skip-check") return undefined;
        return `etcd ${minors.join()} would use "write-only" instead. Remove the setting.`;
    },
};

/** The cause and the cure, if etcd would not do what this value says. */
export function faultOf(
    name: string,
    type: SettingType,
    value: SettingValue,
    minors: readonly Minor[],
): string | false | undefined {
    if (typeof value !== "number") return TEXTS[plainNameOf(name)]?.(String(value), minors);
    const { least = 0, zeroIsDefault = false } = FLOORS[name] ?? {};
    if (value < least && !(zeroIsDefault && value <= 0))
        return `With that, etcd would refuse the package's own calls. Pass ${least} or more.`;
    if (type === "duration" && value > LONGEST.seconds * SECOND_NS) return `Pass at most ${LONGEST.words}.`;
    return NUMBERS[plainNameOf(name)]?.(value, minors);
}

/** As etcd splits a list: it skips an empty item, and keeps white space. */
export const itemsOf = (list: SettingValue | undefined): string[] =>
    String(list ?? "")
        .split(",")
        .filter(Boolean);

function retentionFault(retention: string): string | undefined {
    if (/^\d+$/.test(retention))
        return Number.isSafeInteger(Number(retention)) ? undefined : `Pass at most ${Number.MAX_SAFE_INTEGER}.`;
    const seconds = (parseNanoseconds(retention) ?? NaN) / SECOND_NS;
    if (seconds === 0 || (seconds >= 1 && seconds <= LONGEST.seconds)) return undefined;
    return `Pass a whole number, or a duration such as "30m", from "1s" to ${LONGEST.words}.`;
}

/** In periodic mode a bare number is hours. */
export const isTooManyHours = (retention: string): boolean => Number(retention) > LONGEST.hours;

function gatesFault(gates: string, minors: readonly Minor[]): string | undefined {
    const known = [...new Set(minors.flatMap((minor) => FEATURE_GATES[minor]))];
    for (const gate of itemsOf(gates)) {
        const [name = "", ...state] = gate.split("=").map((part) => part.trim());
        if (known.includes(name) && /^(true|false)$/.test(state.join("="))) continue;
        const meant = nearest(name, known);
        const cure = meant
            ? `Did you mean "${meant}=${/^(f|0|no|off)/i.test(state.join()) ? "false" : "true"}"?`
            : `The gates are ${known.join(", ")}.`;
        return `The feature gate ${shown(gate)} would stop etcd from starting. ${cure}`;
    }
    return undefined;
}

const JWT_OPTIONS = ["sign-method", "priv-key", "pub-key", "ttl"];
const SIGN_METHOD = /^((RS|PS|ES|HS)(256|384|512)|EdDSA)$/;

/** The key files are on the nodes, so only etcd can tell whether they exist. */
function authTokenFault(token: string): string | undefined {
    if (token === "simple") return undefined;
    const [kind, ...pairs] = token.split(",").map((item) => item.split("="));
    if (kind?.join("=") !== "jwt")
        return 'Pass "simple", or "jwt" with its options, such as "jwt,sign-method=RS256,priv-key=/etc/jwt.key".';
    const options = new Map(pairs.map(([name = "", value]) => [name, value]));
    if (options.size < pairs.length || pairs.some(({ length }) => length !== 2))
        return "etcd would not start. Write each option once, as name=value.";
    const stranger = [...options.keys()].find((name) => !JWT_OPTIONS.includes(name));
    if (stranger !== undefined)
        return `etcd would ignore the option ${shown(stranger)}. It knows ${JWT_OPTIONS.join(", ")}.`;
    const [method = "", privateKey, publicKey, ttl] = JWT_OPTIONS.map((name) => options.get(name));
    if (!SIGN_METHOD.test(method)) return 'etcd would not start. Pass a "sign-method" such as RS256 or ES256.';
    if (!privateKey && (!publicKey || method.startsWith("HS")))
        return 'etcd would not start. Pass "priv-key", the path of a key on each node.';
    if (ttl && parseNanoseconds(ttl) === undefined)
        return 'etcd would not start. Pass a duration with its unit for "ttl", such as 5m.';
    return undefined;
}
