// The Release resource checks and stores `version`, `settings`, `timeouts` and `options`. Every other resource depends
// on it, so input that it refuses stops a run before anything is created.
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Hooks } from "../host/hooks";
import { inheritanceOf, withInherited, type Inheritance } from "./inheritance";
import { changed, known, UNKNOWN } from "../../spec/unknown";
import { parseOpenState, type OpenState } from "../../spec/arguments";

export const RELEASE_KEYS = ["version", "settings", "timeouts", "options"] as const;

export interface StoredRelease extends OpenState {
    /** The program has no `version`. */
    isImplied: boolean;
    /** Set when the Cluster is created with `adopt`, and kept from then on. */
    inherited?: Inheritance;
}

export const release: Hooks<StoredRelease & { adopt?: AdoptOptions }, StoredRelease> = {
    // In a preview the engine uses the checked inputs as the outputs, so the version is known there too.
    async check(olds, { adopt, ...news }) {
        const isImplied = !("version" in news);
        const adoption = olds.version === undefined ? adopt : undefined;
        const given = known(adoption);
        const inherited = given ? await inheritanceOf(given, news) : olds.inherited;
        const checked = parseOpenState(news, olds.version ?? inherited?.version);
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
