// The arguments for a running cluster. They travel as one value, because a preview takes an absent output for unknown.
import { isIP } from "node:net";
import { parseNanoseconds } from "../base/duration";
import { withoutBrackets } from "../base/addresses";
import { DAY_MS, DEFAULT_LEAVES, FIRST_AUTHORITY, type LeafOptions } from "../etcd/pki/pki";
import { shown } from "../base/shown";
import { MINORS } from "../etcd/releases/versions";
import { UNKNOWN } from "./unknown";

export interface Options {
    /** By name. A preview has these before Pki has made the CAs. */
    authorities: string[];
    leaves: LeafOptions;
    downgradeTo?: string;
    auth?: boolean;
    defragmentAboveMiB?: number;
    pruneAfterMs?: number;
}

export type GivenOptions = { authorities?: string[] } & Partial<
    Record<"lifetime" | "serverNames" | "downgradeTo" | "auth" | "defragmentAboveMiB" | "pruneAfter", unknown>
>;

/** Below this, certificates would be due again before a run has ended. */
const SHORTEST_LIFETIME_MS = 20_000;
/** Well under the 64 kB that Go takes in one message of a handshake. */
const SERVER_NAMES = { count: 1000, characters: 40_000 };
const DNS_NAME = /^(\*\.)?([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** Checks all that is known, and spells it one way. */
export function checkOptions(given: GivenOptions): Options {
    const serverNames = parsed(given.serverNames, (names) => {
        if (!Array.isArray(names)) throw wrong("certificates.serverNames", names, "a list");
        const all = [...new Set(names.flatMap((name: unknown) => parsed(name, parseServerName) ?? []))].sort();
        if (all.length <= SERVER_NAMES.count && all.join("").length <= SERVER_NAMES.characters) return all;
        throw new Error(
            `\`certificates.serverNames\` has ${all.length} names of ${all.join("").length} characters in all, and clients refuse so large a ` +
                `certificate. Give at most ${SERVER_NAMES.count} names of ${SERVER_NAMES.characters} characters in all, or a wildcard such as "*.example.com".`,
        );
    });
    return {
        authorities: given.authorities ?? [FIRST_AUTHORITY],
        leaves: {
            lifetimeMs: parsed(given.lifetime, parseLifetime) ?? DEFAULT_LEAVES.lifetimeMs,
            serverNames: serverNames ?? [],
        },
        downgradeTo: parsed(given.downgradeTo, (text) => {
            const minor = /^v?(\d+\.\d+)(\.\d+)?$/.exec(typeof text === "string" ? text.trim() : "")?.[1];
            if (MINORS.some((other) => other === minor)) return minor;
            throw wrong("downgradeTo", text, 'the minor of `version` as text, such as "3.6"');
        }),
        auth: parsed(given.auth, (auth) => {
            if (typeof auth === "boolean") return auth;
            throw wrong("auth", auth, "true or false");
        }),
        defragmentAboveMiB: parsed(given.defragmentAboveMiB, (size) => {
            if (typeof size === "number" && size >= 1 && Number.isFinite(size)) return size;
            throw wrong("defragmentAboveMiB", size, "a number from 1 up, such as 500");
        }),
        pruneAfterMs: parsed(given.pruneAfter, (age) => {
            const milliseconds = parseAge(age);
            if (milliseconds > 0) return milliseconds;
            throw wrong("pruneAfter", age, 'a duration above zero with its unit, such as "30d"');
        }),
    };
}

function parsed<Value>(value: unknown, parse: (known: unknown) => Value): Value | undefined {
    if (value === undefined || value === null) return undefined;
    return value === UNKNOWN ? (value as Value) : parse(value);
}

/** In days, or as Go writes a duration. Zero for anything else. */
function parseAge(given: unknown): number {
    const text = typeof given === "string" ? given.trim() : "";
    const days = /^(\d{1,5})d$/.exec(text)?.[1];
    return days ? Number(days) * DAY_MS : Math.round((parseNanoseconds(text) ?? 0) / 1e6);
}

function parseLifetime(given: unknown): number {
    const milliseconds = parseAge(given);
    if (milliseconds >= SHORTEST_LIFETIME_MS) return milliseconds;
    throw wrong("certificates.lifetime", given, 'a duration of "20s" or more with its unit, such as "365d"');
}

function parseServerName(given: unknown): string {
    const name = typeof given === "string" ? withoutBrackets(given.trim()).toLowerCase().replace(/\.$/, "") : "";
    if (isIP(name) ? !name.includes("%") : DNS_NAME.test(name) && name.length <= 253) return name;
    throw new Error(
        `\`certificates.serverNames\` has ${shown(given)}. Give a DNS name in ASCII or an IP address, with no scheme or port.`,
    );
}

function wrong(argument: string, value: unknown, cure: string): Error {
    return new Error(`\`${argument}\` is ${shown(value)}. Give ${cure}.`);
}
