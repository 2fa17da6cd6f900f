// One cluster's snapshots in a store, and how long they are kept.
import { messageOf } from "../base/errors";
import { digitsOf, newName, parseName, type Occasion, type Origin, type SnapshotName } from "./names";
import { openStore } from "./store";
import type { Backup } from "../spec/backup";

/** A try that comes later than this after the last is a new upgrade. */
const RETRY_GAP_MS = 7 * 86_400_000;

export interface SaveOptions {
    warn: (line: string) => void;
    /** The location of a snapshot that must not be pruned. */
    inUse?: string;
    note?: string;
}

export class Archive {
    constructor(
        private readonly backup: Backup,
        private readonly origin: Origin,
    ) {}

    /** Returns its location. Older ones are pruned only once it is written, so the last good one always stays. */
    async save(occasion: Occasion, snapshot: AsyncIterable<Buffer>, options: SaveOptions): Promise<string> {
        const store = await openStore(this.backup);
        const name = newName(this.origin, occasion, options.note);
        await store.put(name, snapshot).catch((error: unknown) => {
            throw new Error(`${store.locationOf(name)} was not written: ${messageOf(error)}`);
        });
        try {
            const all = occasion === "manual" ? [] : await this.list(occasion);
            const prunable = all.filter((other) => store.locationOf(other.name) !== options.inUse);
            // The newest by its name is not this one if a clock was ahead.
            const newestFirst = prunable.toSorted((a, b) => Number(b.name === name) - Number(a.name === name));
            for (const old of surplusOf(newestFirst, this.backup.keep)) await store.delete(old.name);
        } catch (error) {
            options.warn(`Older snapshots could not be deleted: ${messageOf(error)}.`);
        }
        return store.locationOf(name);
    }

    /** The newest first. */
    async list(occasion: Occasion): Promise<SnapshotName[]> {
        const { token, clusterId } = this.origin;
        const own = (await snapshotsIn(this.backup, occasion)).filter((name) => name.tokenDigits === digitsOf(token));
        if (occasion !== "scheduled") return own;
        // The timers of a cluster that a recovery has replaced may still run. What they save must not pass for ours.
        return [...own.filter((name) => name.clusterId === clusterId), ...own.filter((name) => !name.clusterId)];
    }
}

/** Those of every cluster, the newest first. */
export async function snapshotsIn(backup: Backup, occasion: Occasion): Promise<SnapshotName[]> {
    return (await (await openStore(backup)).list(""))
        .flatMap((name) => parseName(name) ?? [])
        .filter((name) => name.occasion === occasion)
        .sort((a, b) => b.takenAt - a.takenAt);
}

/** All tries at one upgrade count as one snapshot. The first is from before any member changed, so it stays beside the last. */
function surplusOf(newestFirst: SnapshotName[], keep: number): SnapshotName[] {
    const groups: SnapshotName[][] = [];
    for (const name of newestFirst) {
        const group = groups.at(-1);
        const later = group?.at(-1);
        const isSameUpgrade = name.occasion === "upgrade" && name.note !== undefined && name.note === later?.note;
        if (isSameUpgrade && later.takenAt - name.takenAt < RETRY_GAP_MS) group?.push(name);
        else groups.push([name]);
    }
    return groups.flatMap((group, index) => (index < keep ? group.slice(1, -1) : group));
}
