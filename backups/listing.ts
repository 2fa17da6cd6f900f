import type { Backup } from "../spec/parts/backup";
import { parseName, type Occasion, type Origin, type SnapshotName } from "./names";
import { openStore } from "./open-store";
import type { Store } from "./store";

/** Every cluster's snapshots, the newest first. Without `occasion`, those of every kind. */
export async function snapshotsIn(backup: Backup, occasion?: Occasion): Promise<SnapshotName[]> {
    return namesIn(await openStore(backup), occasion);
}

export async function namesIn(store: Store, occasion?: Occasion): Promise<SnapshotName[]> {
    return (await store.list(""))
        .flatMap((name) => parseName(name) ?? [])
        .filter((name) => occasion === undefined || name.occasion === occasion)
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
