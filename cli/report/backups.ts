// What is in the cluster's backup store.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { lagOf, snapshotsIn } from "../../backups/archive";
import { digitsOf, type SnapshotName } from "../../backups/names";
import { openStore } from "../../backups/open-store";
import { messageOf } from "../../base/errors";
import type { Kit } from "../../spec/kit";
import type { Backup } from "../../spec/parts/backup";

/** `status` must not wait longer for a bucket than for a frozen member. */
const STORE_MS = 2500;

export interface Listed {
    /** In the form that `restore.from` takes. */
    location: string;
    takenAt: string;
    occasion: string;
    clusterId?: string;
}

/** This Cluster's snapshots, the newest first. */
export async function listSnapshots(backup: Backup, kit: Kit): Promise<Listed[]> {
    return described(backup, await ownSnapshots(backup, kit));
}

async function ownSnapshots(backup: Backup, { spec }: Kit): Promise<SnapshotName[]> {
    if (backup.directory !== undefined && !existsSync(backup.directory))
        throw new Error(`this machine has no folder ${backup.directory}`);
    return (await snapshotsIn(backup)).filter(({ tokenDigits }) => tokenDigits === digitsOf(spec.identity.token));
}

async function described(backup: Backup, names: SnapshotName[]): Promise<Listed[]> {
    const store = await openStore(backup);
    return names.map(({ name, takenAt, occasion, clusterId }) => ({
        location: store.locationOf(name),
        takenAt: new Date(takenAt).toISOString(),
        occasion,
        clusterId,
    }));
}

export interface BackupState {
    last?: Listed;
    /** Why the store could not be listed. */
    unknown?: string;
    isOverdue?: boolean;
}

/** Takes the live cluster's id, since a kit may be older than a restore. Undefined if the Cluster has no `backup`. */
type Judge = (clusterId: string | undefined) => BackupState | undefined;

/** Lists the store once. */
export async function readBackups(kit: Kit): Promise<Judge> {
    const { backup, stack } = kit.spec;
    if (!backup) return () => undefined;
    const late = sleep(STORE_MS, undefined, { ref: false }).then(() => Promise.reject(new Error("it does not answer")));
    try {
        const all = await Promise.race([ownSnapshots(backup, kit), late]);
        const [last] = await described(backup, all.slice(0, 1));
        const schedule = { everyMinutes: backup.everyMinutes ?? Infinity, since: kit.status.scheduledSince ?? 0 };
        return (clusterId = kit.status.clusterId) => ({
            last,
            isOverdue: lagOf(all, { stack, clusterId }, schedule).isOverdue,
        });
    } catch (error) {
        return () => ({ unknown: messageOf(error) });
    }
}
