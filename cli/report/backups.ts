// What is in the cluster's backup store.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { digitsOf, parseName } from "../../backups/names";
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
export async function listSnapshots(backup: Backup, { spec }: Kit): Promise<Listed[]> {
    if (backup.directory !== undefined && !existsSync(backup.directory))
        throw new Error(`this machine has no folder ${backup.directory}`);
    const store = await openStore(backup);
    return (await store.list(""))
        .flatMap((name) => parseName(name) ?? [])
        .filter(({ tokenDigits }) => tokenDigits === digitsOf(spec.identity.token))
        .sort((a, b) => b.takenAt - a.takenAt)
        .map(({ name, takenAt, occasion, clusterId }) => ({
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

/** Undefined if the Cluster has no `backup`. */
export async function backupStateOf(kit: Kit): Promise<BackupState | undefined> {
    const { backup } = kit.spec;
    if (!backup) return undefined;
    const late = sleep(STORE_MS, undefined, { ref: false }).then(() => Promise.reject(new Error("it does not answer")));
    try {
        const all = await Promise.race([listSnapshots(backup, kit), late]);
        const scheduled = all.find(({ occasion }) => occasion === "scheduled");
        const since = Math.max(Date.parse(scheduled?.takenAt ?? "") || 0, kit.status.scheduledSince ?? 0);
        return { last: all[0], isOverdue: Date.now() - since > 2 * (backup.everyMinutes ?? Infinity) * 60_000 };
    } catch (error) {
        return { unknown: messageOf(error) };
    }
}
