// The Release resource checks and stores `version`, `settings`, `timeouts` and `options`. Every other resource depends
// on it, so input that it refuses stops a run before anything is created.
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Hooks } from "../host/hooks";
import { inheritanceOf, withInherited, type Inheritance } from "./inheritance";
import { changed, known, UNKNOWN, type Previewed } from "../../spec/unknown";
import { parseOpenState, type OpenState } from "../../spec/arguments";
import type { Run } from "../host/run";
import { SETTLED, type Reclaimed, type ReclaimRequest } from "../reclaim/request";

export const RELEASE_KEYS = ["version", "settings", "timeouts", "options"] as const;

export interface StoredRelease extends OpenState {
    /** The program has no `version`. */
    isImplied: boolean;
    /** Set when the Cluster is created with `adopt`, and kept from then on. */
    inherited?: Inheritance;
    /** Set while the program has `reclaim`. */
    reclaimed?: Reclaimed;
    /** Set with `backup.kitTo`. A preview would read `inherited` itself as unknown wherever it is absent. */
    forKit?: { inherited?: Inheritance };
}

export const release: Hooks<StoredRelease & { adopt?: AdoptOptions; reclaim?: ReclaimRequest }, StoredRelease> = {
    // In a preview the engine uses the checked inputs as the outputs, so the version is known there too.
    async check(olds, { adopt, reclaim, ...news }, run) {
        const isImplied = !("version" in news);
        const isNew = olds.version === undefined;
        if (reclaim && (isNew || olds.reclaimed?.isPending)) return checkReclaim(olds, news, known(reclaim), run);
        const adoption = isNew ? adopt : undefined;
        const given = known(adoption);
        const inherited = given ? await inheritanceOf(given, news, run.connections) : olds.inherited;
        const checked = parseOpenState(news, olds.version ?? inherited?.version);
        if (adoption && !given)
            return { ...checked, version: isImplied ? UNKNOWN : checked.version, settings: UNKNOWN, isImplied };
        const settings = known(checked.settings);
        return {
            ...checked,
            settings: inherited && settings ? withInherited(settings, inherited) : checked.settings,
            isImplied,
            inherited,
            forKit: news.forKit && { inherited },
            reclaimed: reclaim && SETTLED,
        };
    },
    diff: (_id, olds, news) => ({
        changes: changed(olds, news, [...RELEASE_KEYS, "isImplied", "reclaimed", "forKit"]).length > 0,
    }),
    create: (inputs) => ({ id: "release", state: inputs }),
    update: (_id, _olds, news) => news,
};

/** Without a `version`, the cluster stays on the one that it runs. */
async function checkReclaim(
    olds: Partial<StoredRelease>,
    news: Previewed<StoredRelease>,
    request: ReclaimRequest | undefined,
    run: Run,
): Promise<Previewed<StoredRelease>> {
    const isImplied = !("version" in news);
    if (!request)
        return { ...parseOpenState(news), version: UNKNOWN, settings: UNKNOWN, isImplied, reclaimed: UNKNOWN };
    const { findReclaimed } = await import("../reclaim/find.js");
    const finding = await findReclaimed(request, olds.reclaimed, run);
    const { inherited } = request.kit;
    const checked = parseOpenState(news, finding.last.version);
    const settings = known(checked.settings);
    if (inherited && settings) checked.settings = withInherited(settings, inherited);
    await finding.requireSame(checked);
    return { ...checked, isImplied, inherited, forKit: news.forKit && { inherited }, reclaimed: finding.reclaimed };
}
