// What is in the cluster's backup store.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { lagOf, namesIn } from "../../backups/listing";
import { isBase, digitsOf, type SnapshotName } from "../../backups/names";
import { stretchesOf, type Point } from "../../backups/changes/stretches";
import { openStore } from "../../backups/open-store";
import { messageOf } from "../../base/errors";
import type { Kit } from "../../spec/kit";
import type { Backup } from "../../spec/parts/backup";
import type { Store } from "../../backups/store";

/** `status` must not wait longer for a bucket than for a frozen member. */
const STORE_MS = 2500;
/** A keeper writes a segment at least every 15 s. The rest is for clocks that differ. */
const MOST_BEHIND_MS = 120_000;

export interface Listed {
    /** In the form that `restore.from` takes. */
    location: string;
    takenAt: string;
    occasion: string;
    clusterId?: string;
}

export interface ListedStretch extends Record<"from" | "to", Record<"revision" | "time", string>> {
    clusterId?: string;
}

export interface OwnSnapshots {
    store: Store;
    /** The newest first. */
    names: SnapshotName[];
}

export async function ownSnapshots(backup: Backup, { spec }: Kit): Promise<OwnSnapshots> {
    if (backup.directory !== undefined && !existsSync(backup.directory))
        throw new Error(`this machine has no folder ${backup.directory}`);
    const store = await openStore(backup);
    return {
        store,
        names: (await namesIn(store)).filter(({ tokenDigits }) => tokenDigits === digitsOf(spec.identity.token)),
    };
}

export function described({ store, names }: OwnSnapshots): Listed[] {
    return names.map(({ name, takenAt, occasion, clusterId }) => ({
        location: store.locationOf(name),
        takenAt: new Date(takenAt).toISOString(),
        occasion,
        clusterId,
    }));
}

/** What the changes that build on these snapshots can restore, the newest first. */
export async function listStretches({ store, names }: OwnSnapshots): Promise<ListedStretch[]> {
    const shown = ({ revision, time }: Point): ListedStretch["to"] => ({
        revision: String(revision),
        time: new Date(time).toISOString(),
    });
    const stretches = await stretchesOf(store, names);
    return stretches.map(({ clusterId, from, to }) => ({ clusterId, from: shown(from), to: shown(to) })).reverse();
}

export interface BackupState {
    last?: Listed;
    /** Why the store could not be listed. */
    unknown?: string;
    isOverdue?: boolean;
    /** With `continuous`: up to when the store has every change since the last snapshot. */
    changesUntil?: string;
    isBehind?: boolean;
}

/** Takes the live cluster's id, since a kit may be older than a restore. Undefined if the Cluster has no `backup`. */
type Judge = (clusterId: string | undefined) => BackupState | undefined;

/** Lists the store once. */
export async function readBackups(kit: Kit): Promise<Judge> {
    const { backup, stack } = kit.spec;
    if (!backup) return () => undefined;
    const late = sleep(STORE_MS, undefined, { ref: false }).then(() => Promise.reject(new Error("it does not answer")));
    try {
        const { store, names: all } = await Promise.race([ownSnapshots(backup, kit), late]);
        const [last] = described({ store, names: all.slice(0, 1) });
        const bases = backup.continuous ? all.filter(isBase).slice(0, 1) : [];
        const changes = listStretches({ store, names: bases });
        // A long list of segments must not hide the snapshots.
        const stretches = await Promise.race([changes, late]).catch(() => undefined);
        const changesUntil = stretches?.[0]?.to.time;
        const savedAt = changesUntil ? Date.parse(changesUntil) : (bases[0]?.takenAt ?? 0);
        const isBehind = backup.continuous && stretches && Date.now() - savedAt > MOST_BEHIND_MS;
        const schedule = { everyMinutes: backup.everyMinutes ?? Infinity, since: kit.status.scheduledSince ?? 0 };
        return (clusterId = kit.status.clusterId) => ({
            last,
            changesUntil,
            isBehind,
            isOverdue: lagOf(all, { stack, clusterId }, schedule).isOverdue,
        });
    } catch (error) {
        return () => ({ unknown: messageOf(error) });
    }
}
