import { parseNanoseconds } from "../../base/duration";
import { LIMITS } from "../../base/limits";
import { nearest } from "../../base/nearest";
import { clipped, shown } from "../../base/shown";
import { patchOf } from "../../base/versions";
import { MINORS, seriesOf, type Minor } from "../releases/versions";
import { FIRST_PATCH, OWNED, SETTINGS, type SettingType, type Settings, type SettingValue } from "./setting-catalog";
import { conflictAmong } from "./setting-conflicts";
import { faultOf } from "./setting-values";

export { electionMsOf } from "./setting-conflicts";
export type { Settings, SettingValue };

/** While the version is not known, what any minor takes passes. */
const minorsOf = (version: string | undefined): readonly Minor[] => (version ? [seriesOf(version)] : MINORS);

/** Throws, with advice, unless this version has the option and the user may set it. */
export function settingType(name: string, version: string | undefined): SettingType {
    const has = `\`settings\` has "${clipped(name)}"`;
    const owned = OWNED.find(([pattern]) => pattern.test(name));
    if (owned) throw new Error(`${has}, which the package owns: ${owned[1]}. Remove it.`);

    const minors = minorsOf(version);
    const known = new Map(minors.flatMap((minor) => Object.entries(SETTINGS[minor])));
    const type = known.get(name);
    if (type) {
        requirePatch(name, version);
        return type;
    }
    const etcd = minors.length === 1 ? `etcd ${minors.join()}` : "etcd";
    throw new Error(`${has}, which ${etcd} does not know. ${cureForStranger(name, [...known.keys()])}`);
}

function cureForStranger(name: string, known: string[]): string {
    const others = MINORS.filter((minor) => Object.hasOwn(SETTINGS[minor], name));
    const renamed = [name.replace(/^experimental-/, ""), `experimental-${name}`].find((other) => known.includes(other));
    if (others.length > 0 && !renamed) return `Only etcd ${others.join(" and ")} can take it. Remove it.`;
    const meant = renamed ?? nearest(name, known);
    return meant ? `Did you mean "${meant}"?` : "Remove it, or find the option's name in `etcd --help`.";
}

function requirePatch(setting: string, version: string | undefined): void {
    if (!version) return;
    const minor = seriesOf(version);
    const patch = FIRST_PATCH[minor][setting] ?? 0;
    if (patchOf(version) >= patch) return;
    throw new Error(
        `\`settings\` has "${setting}", which etcd ${version} does not know yet. ` +
            `Set \`version\` to ${minor}.${patch} or later, or remove the setting.`,
    );
}

/** One value, as the configuration file wants it. Values may be spelt as on etcd's command line. */
export function parseSetting(name: string, value: unknown, version: string | undefined): SettingValue {
    const type = settingType(name, version);
    const refuse = (fault: string): Error => new Error(`\`settings\` sets "${name}" to ${shown(value)}. ${fault}`);
    const isTextList = Array.isArray(value) && value.every((item) => typeof item === "string");
    const isText = isTextList || ["string", "number", "boolean"].includes(typeof value);
    const text = isText ? String(value).trim() : undefined;
    if (text && text.length > LIMITS.lineCharacters) throw refuse(`Pass at most ${LIMITS.lineCharacters} characters.`);

    const parsed = text === undefined ? undefined : convert(text, type);
    if (parsed === undefined) throw refuse(`Pass ${expected(type)}.`);
    const fault = faultOf(name, type, parsed, minorsOf(version));
    if (fault) throw refuse(fault);
    requirePatch(`${name}=${String(parsed)}`, version);
    return parsed;
}

/** Normalizes order and spelling, so that equal settings have equal digests however the user wrote them. */
export function parseSettings(settings: Record<string, unknown>, version: string | undefined): Settings {
    const names = Object.keys(settings).sort();
    const parsed = Object.fromEntries(names.map((name) => [name, parseSetting(name, settings[name], version)]));
    const conflict = conflictAmong(parsed);
    if (conflict) throw new Error(`In \`settings\`, ${conflict}`);
    return parsed;
}

function convert(text: string, type: SettingType): SettingValue | undefined {
    switch (type) {
        case "count":
        case "integer":
            return (type === "count" ? /^\d+$/ : /^-?\d+$/).test(text) && Number.isSafeInteger(Number(text))
                ? Number(text)
                : undefined;
        case "boolean":
            return /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined;
        case "duration":
            return parseNanoseconds(text);
        case "text":
            return text;
        case "list":
            return text
                .split(",")
                .map((item) => item.trim())
                .filter(Boolean);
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
