// Finds the revision that a time means, and the snapshot and the segments that lead to it. Each error message
// completes a sentence that begins with the moment that was asked for.
import { messageOf } from "../../base/errors";
import type { Backup } from "../../spec/parts/backup";
import type { Moment } from "../../spec/parts/moment";
import { namesIn } from "../listing";
import { digitsOf, parseName, type Base, isBase } from "../names";
import { openStore, storeHolding } from "../open-store";
import { Refusal } from "../refusal";
import type { Store } from "../store";
import { chainOf, rangeText, reachOf, type Range } from "./chain";
import { ChangeLog } from "./change-log";
import type { Segment } from "./segment";

/** A change that was seen this late may have come before the time that is asked for, and is still left out. */
const TOLERANCE_MS = 5000;

export interface Search {
    at: Moment;
    /** The snapshot to begin with. Default: the best one in `backup`, of the Cluster with this token. */
    from?: string;
    backup?: Backup;
    token?: string;
    /** Its snapshots come first. After a recovery, a cut-off majority of the old cluster may still be backed up. */
    clusterId?: string;
    keys?: string[];
}

export interface Found {
    /** The location of the snapshot on which the changes build. */
    from: string;
    revision: number;
    /** When that revision was seen, in ISO 8601. */
    time: string;
}

const iso = (time: number): string => new Date(time).toISOString();

export const momentText = ({ revision, time }: Pick<Found, "revision" | "time">): string =>
    `revision ${revision}, of ${time}`;

const startOf = ({ takenAt, revisions }: Base): string => momentText({ revision: revisions.high, time: iso(takenAt) });

function beyond(unit: "revision" | "moment", end: string, next: Base | undefined): Refusal {
    return new Refusal(
        next
            ? `is in a gap, as during a restore: nothing was saved between the ${unit} ${end} and ${startOf(next)}. Pass one of the two`
            : `is after the last ${unit} in the store, ${end}. Pass that one. Or, if a keeper is saving changes, try again in 15 s`,
    );
}

export async function findMoment(search: Search): Promise<Found> {
    try {
        const [store, base, next] = await baseFor(search);
        const log = new ChangeLog(store, base);
        const history = new History(log, base, await log.list(base.revisions.low), search.keys);
        return { from: store.locationOf(base.name), ...(await history.find(search.at, next)) };
    } catch (error) {
        throw error instanceof Refusal ? error : new Error(`cannot be looked up: ${messageOf(error)}`);
    }
}

/** The last item is the first snapshot after that moment, if one is known. */
async function baseFor({ at, from, backup, token, clusterId }: Search): Promise<[Store, Base, Base?]> {
    const isEarlyEnough = ({ takenAt, revisions }: Base): boolean =>
        typeof at === "number" ? revisions.high <= at : at === "latest" || takenAt <= Date.parse(at);
    if (from !== undefined) {
        const base = parseName(from);
        if (!isBase(base))
            throw new Refusal(
                `cannot be reached from ${from}. Pass a scheduled snapshot that was taken with \`backup.continuous\`, under its own name`,
            );
        if (!isEarlyEnough(base))
            throw new Refusal(`is before ${from}, which has ${startOf(base)}. Pass an earlier snapshot`);
        return [await storeHolding(from, backup), base];
    }
    const store = backup && token !== undefined ? await openStore(backup) : undefined;
    const all = store ? await namesIn(store) : [];
    const bases = all.filter(isBase).filter(({ tokenDigits }) => tokenDigits === digitsOf(token ?? ""));
    const [fitting, oldest] = [bases.filter(isEarlyEnough), bases.at(-1)];
    const base = fitting.find((name) => name.clusterId === clusterId) ?? fitting[0];
    if (store && base) return [store, base, bases.findLast((name) => !isEarlyEnough(name))];
    if (oldest) throw new Refusal(`is before the oldest snapshot that changes build on, which has ${startOf(oldest)}`);
    throw new Refusal(
        "needs a continuous backup, and the store has none of this Cluster. For one of another Cluster, such as " +
            "one that was destroyed, also pass a scheduled snapshot of it in `restore.from`, or with --from",
    );
}

/** One snapshot, and the segments from there on. */
class History {
    constructor(
        private readonly log: ChangeLog,
        private readonly base: Base,
        private readonly segments: Segment[],
        private readonly keys: string[] | undefined,
    ) {}

    async find(at: Moment, next: Base | undefined): Promise<Omit<Found, "from">> {
        const { low, high } = this.base.revisions;
        const newest = Math.max(high, this.segments.at(-1)?.last ?? 0);
        if (typeof at === "number" && at > newest) throw beyond("revision", String(newest), next);
        const time = typeof at === "string" && at !== "latest" ? Date.parse(at) : Infinity;
        const top = typeof at === "number" ? at : time === Infinity ? newest : this.topFor(time, next);
        const found = await this.lastBy(time, top);
        const { gap } = chainOf(this.segments, { first: low + 1, last: found.revision });
        if (gap) throw this.refusalOf(gap);
        return found;
    }

    /** No revision above the result was written before that time. */
    private topFor(time: number, next: Base | undefined): number {
        const { takenAt, revisions } = this.base;
        const covering = this.segments.find(({ until }) => until >= time);
        if (covering) return Math.max(covering.last, revisions.high);
        const end = this.segments.reduce((latest, { until }) => Math.max(latest, until), takenAt);
        if (time <= end) return revisions.high;
        throw beyond("moment", iso(end), next);
    }

    /** The last revision up to `top` that was seen by that time. */
    private async lastBy(time: number, top: number): Promise<Omit<Found, "from">> {
        const { takenAt, revisions } = this.base;
        const chain = chainOf(this.segments, { first: revisions.high + 1, last: top });
        let unsure: (Range & Record<"after" | "by", string>) | undefined;
        let found: Omit<Found, "from"> | undefined;
        for await (const content of this.log.read(chain, this.keys)) {
            for (const { revision, after, by } of content.revisions) {
                if (Date.parse(by) <= time) found ??= { revision, time: by };
                else if (!found && Date.parse(after) < time && Date.parse(by) - Date.parse(after) > TOLERANCE_MS)
                    unsure = { last: revision, by, ...unsure, first: revision, after };
            }
            if (found) break;
        }
        if (!found && chain.gap) throw this.refusalOf(chain.gap);
        if (unsure) {
            throw new Refusal(
                `is in a gap: no keeper was watching from ${unsure.after} to ${unsure.by}, so the store has ` +
                    `${rangeText(unsure)} with no exact time. Pass a revision, or a time outside that gap`,
            );
        }
        return found ?? { revision: revisions.high, time: iso(takenAt) };
    }

    private refusalOf(gap: Range): Refusal {
        const { low, high } = this.base.revisions;
        const reach = reachOf(this.segments, low);
        const before = reach >= high ? `revision ${reach} or an earlier one` : "a moment before that snapshot";
        return new Refusal(
            `is in or behind a gap: ${this.log.location} lacks ${rangeText(gap)}, after the snapshot of ` +
                `${iso(this.base.takenAt)}. Pass ${before}, or a moment after the next snapshot`,
        );
    }
}
