// One cluster's snapshots in a store, and how long they are kept.
import { messageOf } from "../base/errors";
import type { Backup } from "../spec/parts/backup";
import { digitsOf, newName, parseName, type Occasion, type Origin, type SnapshotName } from "./names";
import { openStore } from "./open-store";

/** An attempt that comes more than this long after the previous one counts as a new upgrade. */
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

    /** Returns the snapshot's location. Older ones are pruned only after it is written, so a good one always remains. */
    async save(occasion: Occasion, snapshot: AsyncIterable<Buffer>, options: SaveOptions): Promise<string> {
        const store = await openStore(this.backup);
        const name = newName(this.origin, occasion, options.note);
        await store.put(name, snapshot).catch((error: unknown) => {
            throw new Error(`${store.locationOf(name)} was not written: ${messageOf(error)}`);
        });
        try {
            const all = occasion === "manual" ? [] : await this.list(occasion);
            const prunable = all.filter((other) => store.locationOf(other.name) !== options.inUse);
            // If a clock was ahead, an older snapshot's name sorts as newer. The one just saved must still come first.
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
        // After a recovery, the old cluster's timers may still run. Their snapshots must not be taken for ours.
        return [...own.filter((name) => name.clusterId === clusterId), ...own.filter((name) => !name.clusterId)];
    }
}

/** Every cluster's snapshots, the newest first. Without `occasion`, those of every kind. */
export async function snapshotsIn(backup: Backup, occasion?: Occasion): Promise<SnapshotName[]> {
    return (await (await openStore(backup)).list(""))
        .flatMap((name) => parseName(name) ?? [])
        .filter((name) => name.occasion === (occasion ?? name.occasion))
        .sort((a, b) => b.takenAt - a.takenAt);
}

/** Whether two scheduled snapshots in a row are missing. `snapshots` are those with the cluster's token, the newest first. */
export function lagOf(
    snapshots: SnapshotName[],
    { clusterId, stack }: Partial<Origin>,
    schedule: { everyMinutes: number; since: number },
): { newest?: SnapshotName; isOverdue: boolean } {
    // After a recovery the old cluster's timers may still run. Only format 1, which had no `stack`, left the id out.
    const newest = snapshots.find(
        (name) => name.occasion === "scheduled" && (name.clusterId ? name.clusterId === clusterId : !stack),
    );
    const waited = Date.now() - Math.max(newest?.takenAt ?? 0, schedule.since);
    return { newest, isOverdue: waited > 2 * schedule.everyMinutes * 60_000 };
}

/** All attempts at one upgrade count as one snapshot. We keep its last, and its first, which predates any change. */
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
