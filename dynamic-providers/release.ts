// Everything else depends on this resource, so input that it refuses stops a run before anything is created.
import { parseSetting, parseSettings, settingType, type Settings } from "../etcd/settings";
import { DEFAULT_VERSION, minorOf, MINORS, parseVersion } from "../etcd/versions";
import { parseTimeouts } from "../reconciler/timeouts";
import type { Hooks } from "./hooks";
import { changed, known, UNKNOWN, type Previewed } from "./unknown";

export interface Release {
    version: string;
    settings: Settings;
    timeouts: Record<string, string>;
}

export const RELEASE_KEYS = ["version", "settings", "timeouts"] as const;

/** Checks all that is known, and spells it one way. `lastVersion` stands where no version is given. */
export function checkRelease(given: Partial<Record<keyof Release, unknown>>, lastVersion?: string): Previewed<Release> {
    const version = given.version === UNKNOWN ? UNKNOWN : parseVersion(given.version ?? lastVersion ?? DEFAULT_VERSION);
    const minors = version === UNKNOWN ? MINORS : [minorOf(version)];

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
    return { version, settings, timeouts } as Previewed<Release>;
}

function asRecord(argument: string, value: unknown): Record<string, unknown> | typeof UNKNOWN {
    if (value === UNKNOWN) return UNKNOWN;
    if (typeof (value ?? {}) !== "object" || Array.isArray(value)) {
        throw new Error(`\`${argument}\` is ${JSON.stringify(value)}. Give it an object that maps names to values.`);
    }
    return Object.fromEntries(Object.entries(value ?? {}).filter(([, item]) => item !== undefined && item !== null));
}

export const release: Hooks<Release, Release> = {
    // In a preview the engine takes checked inputs for the outputs, so the version is known there too.
    check: (olds, news) => checkRelease(news, olds.version),
    diff: (_id, olds, news) => ({ changes: changed(olds, news, RELEASE_KEYS).length > 0 }),
    create: (inputs) => ({ id: "release", state: inputs }),
    update: (_id, _olds, news) => news,
};
