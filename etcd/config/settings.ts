import { parseNanoseconds } from "../../base/duration";
import { nearest } from "../../base/nearest";
import { FEATURE_GATES, FLOORS, OWNED, SETTINGS, type SettingType } from "./setting-catalog";
import { shown } from "../../base/shown";
import { MINORS, type Minor } from "../releases/versions";

export type SettingValue = string | number | boolean | string[];
/** etcd's own options, under etcd's names. */
export type Settings = Record<string, SettingValue>;

/** Throws, with advice, unless one of these minor versions has the option and the user may set it. */
export function settingType(name: string, minors: readonly Minor[]): SettingType {
    const owned = OWNED.find(([pattern]) => pattern.test(name));
    if (owned) throw new Error(`\`settings\` has "${name}", which the package owns: ${owned[1]}. Remove it.`);

    const known = new Map(minors.flatMap((minor) => Object.entries(SETTINGS[minor])));
    const type = known.get(name);
    if (type) return type;

    const others = MINORS.filter((minor) => Object.hasOwn(SETTINGS[minor], name));
    const renamed = [name.replace(/^experimental-/, ""), `experimental-${name}`].find((other) => known.has(other));
    const cure =
        others.length > 0 && !renamed
            ? `Only etcd ${others.join(" and ")} can take it. Remove it.`
            : `Did you mean "${renamed ?? nearest(name, [...known.keys()])}"?`;
    const etcd = minors.length === 1 ? `etcd ${minors.join()}` : "etcd";
    throw new Error(`\`settings\` has "${name}", which ${etcd} does not know. ${cure}`);
}

/** One value, as the configuration file wants it. Values may be spelt as on etcd's command line. */
export function parseSetting(name: string, value: unknown, minors: readonly Minor[]): SettingValue {
    const type = settingType(name, minors);
    const parsed = convert(value, type);
    if (parsed === undefined) {
        throw new Error(`\`settings\` gives "${name}" the value ${shown(value)}. Give it ${expected(type)}.`);
    }
    if (typeof parsed === "number") checkFloor(name, parsed);
    if (name === "feature-gates") checkFeatureGates(String(parsed), minors);
    return parsed;
}

/** Normalizes order and spelling, so that equal settings have equal digests however the user wrote them. */
export function parseSettings(settings: Record<string, unknown>, minors: readonly Minor[]): Settings {
    const names = Object.keys(settings).sort();
    const parsed = Object.fromEntries(names.map((name) => [name, parseSetting(name, settings[name], minors)]));
    checkRaftTimers(parsed);
    checkCompaction(parsed);
    return parsed;
}

function convert(value: unknown, type: SettingType): SettingValue | undefined {
    const isTextList = Array.isArray(value) && value.every((item) => typeof item === "string");
    if (!isTextList && !["string", "number", "boolean"].includes(typeof value)) return undefined;
    const text = String(value).trim();
    switch (type) {
        case "count":
        case "integer":
            return (type === "count" ? /^\d+$/ : /^-?\d+$/).test(text) && Number.isSafeInteger(Number(text))
                ? Number(text)
                : undefined;
        case "boolean":
            return text === "true" ? true : text === "false" ? false : undefined;
        case "duration":
            return parseNanoseconds(text);
        case "text":
            return text;
        case "list":
            return text.split(",").map((item) => item.trim());
        default:
            return type.includes(text) ? text : undefined;
    }
}

function expected(type: SettingType): string {
    if (typeof type !== "string") return `one of ${type.map((choice) => `"${choice}"`).join(", ")}`;
    return {
        count: "a whole number, 0 or more",
        integer: "a whole number",
        boolean: "true or false",
        duration: 'a duration with its unit, such as "5m"',
        text: "text",
        list: "a list of names",
    }[type];
}

function checkFloor(name: string, value: number): void {
    const { least = 0, zeroIsDefault = false } = FLOORS[name] ?? {};
    if (value >= least || (zeroIsDefault && value <= 0)) return;
    throw new Error(
        `\`settings\` gives "${name}" the value ${value}, with which etcd would refuse the package's own calls. Give it ${least} or more.`,
    );
}

function checkFeatureGates(gates: string, minors: readonly Minor[]): void {
    const known = minors.flatMap((minor) => FEATURE_GATES[minor]);
    for (const gate of gates.split(",").filter((item) => item.trim() !== "")) {
        const [name = "", state = ""] = gate.split("=").map((part) => part.trim());
        if (!known.includes(name) || !/^(true|false)$/.test(state)) {
            throw new Error(
                `\`settings\` has the feature gate "${gate}", which would stop etcd from starting. ` +
                    `Did you mean "${nearest(name, known)}=true"?`,
            );
        }
    }
}

export function electionMsOf(settings: Record<string, unknown>): number {
    return Number(settings["election-timeout"] ?? 1000);
}

function checkRaftTimers(settings: Settings): void {
    const heartbeat = Number(settings["heartbeat-interval"] ?? 100);
    const election = electionMsOf(settings);
    if (heartbeat === 0 || election < 5 * heartbeat || election > 50_000) {
        throw new Error(
            `\`settings\` gives a "heartbeat-interval" of ${heartbeat} ms and an "election-timeout" of ${election} ms. ` +
                "etcd needs a heartbeat above 0, and an election timeout from 5 heartbeats to 50000 ms.",
        );
    }
}

function checkCompaction(settings: Settings): void {
    const retention = String(settings["auto-compaction-retention"] ?? 0);
    if (!/^\d+$/.test(retention) && parseNanoseconds(retention) === undefined) {
        throw new Error(
            `\`settings\` gives "auto-compaction-retention" the value "${retention}". ` +
                'Give it a whole number, or a duration such as "30m".',
        );
    }
}
