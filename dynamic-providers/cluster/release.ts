// Everything else depends on this resource, so input that it refuses stops a run before anything is created.
import { parseSetting, parseSettings, settingType, type Settings } from "../../etcd/config/settings";
import { shown } from "../../base/shown";
import { DEFAULT_VERSION, MINORS, parseVersion, seriesOf } from "../../etcd/releases/versions";
import { parseTimeouts } from "../../spec/timeouts";
import type { AdoptOptions } from "../../spec/adoption";
import type { Hooks } from "../host/hooks";
import { inheritanceOf, withInherited, type Inheritance } from "./inheritance";
import { checkOptions, type Options } from "../../spec/options";
import { changed, known, UNKNOWN, type Previewed } from "../../spec/unknown";

export interface Release {
    version: string;
    settings: Settings;
    timeouts: Record<string, string>;
    options: Options;
}

export const RELEASE_KEYS = ["version", "settings", "timeouts", "options"] as const;

/** Checks all that is known, and spells it one way. `lastVersion` stands where no version is given. */
export function checkRelease(given: Partial<Record<keyof Release, unknown>>, lastVersion?: string): Previewed<Release> {
    const version = given.version === UNKNOWN ? UNKNOWN : parseVersion(given.version ?? lastVersion ?? DEFAULT_VERSION);
    const minors = version === UNKNOWN ? MINORS : [seriesOf(version)];

    const timeouts = asRecord("timeouts", given.timeouts);
    if (timeouts !== UNKNOWN) {
        parseTimeouts(Object.fromEntries(Object.entries(timeouts).map(([name, value]) => [name, known(value)])));
    }

    let settings = asRecord("settings", given.settings);
    if (known(settings) && settings !== UNKNOWN) settings = parseSettings(settings, minors);
    else if (settings !== UNKNOWN) {
        for (const [name, value] of Object.entries(settings)) {
            if (known(value) === undefined) settingType(name, minors);
            else parseSetting(name, value, minors);
        }
    }
    const options = given.options === UNKNOWN ? UNKNOWN : checkOptions(given.options ?? {});
    return { version, settings, timeouts, options } as Previewed<Release>;
}

function asRecord(argument: string, value: unknown): Record<string, unknown> | typeof UNKNOWN {
    if (value === UNKNOWN) return UNKNOWN;
    if (typeof (value ?? {}) !== "object" || Array.isArray(value)) {
        throw new Error(`\`${argument}\` is ${shown(value)}. Give it an object that maps names to values.`);
    }
    return Object.fromEntries(Object.entries(value ?? {}).filter(([, item]) => item !== undefined && item !== null));
}

export interface StoredRelease extends Release {
    /** The program has no `version`. */
    isImplied: boolean;
    /** Set for good if the Cluster was created with `adopt`. */
    inherited?: Inheritance;
}

export const release: Hooks<StoredRelease & { adopt?: AdoptOptions }, StoredRelease> = {
    // In a preview the engine takes checked inputs for the outputs, so the version is known there too.
    async check(olds, { adopt, ...news }) {
        const isImplied = !("version" in news);
        const adoption = olds.version === undefined ? adopt : undefined;
        const given = known(adoption);
        const inherited = given ? await inheritanceOf(given, news) : olds.inherited;
        const checked = checkRelease(news, olds.version ?? inherited?.version);
        if (adoption && !given)
            return { ...checked, version: isImplied ? UNKNOWN : checked.version, settings: UNKNOWN, isImplied };
        const settings = known(checked.settings);
        return {
            ...checked,
            settings: inherited && settings ? withInherited(settings, inherited) : checked.settings,
            isImplied,
            inherited,
        };
    },
    diff: (_id, olds, news) => ({ changes: changed(olds, news, [...RELEASE_KEYS, "isImplied"]).length > 0 }),
    create: (inputs) => ({ id: "release", state: inputs }),
    update: (_id, _olds, news) => news,
};
