// Where a local cluster with no `backup` leaves its keys when it is destroyed.
import { join } from "node:path";
import { rm } from "node:fs/promises";
import { snapshotsIn } from "../../backups/listing";
import type { SnapshotName } from "../../backups/names";
import { openStore } from "../../backups/open-store";
import { stateFolder } from "../../drivers/local/state-folder";
import type { Arguments, SecretArguments } from "../../spec/arguments";
import { DEFAULT_KEEP, type Backup } from "../../spec/parts/backup";

export type Located = SnapshotName & { location: string };

export const lastSnapshotStore = (): Backup & { directory: string } => ({
    directory: join(stateFolder(), "last-snapshots"),
    keep: DEFAULT_KEEP,
});

/** The snapshots from destroys of this cluster name and stack, the newest first. A format 1 name matches any stack. */
export async function destroySnapshotsIn(store: Backup, { slug, stack }: SecretArguments): Promise<Located[]> {
    const opened = await openStore(store);
    return (await snapshotsIn(store, "destroy"))
        .filter((name) => name.slug === slug && (name.stack ?? stack) === stack)
        .map((name) => ({ ...name, location: opened.locationOf(name.name) }));
}

/** The paths of those older than `pruneAfter`. The newest always stays, since it may be the only copy of the data. */
export async function prunableLastSnapshots(data: Arguments): Promise<string[]> {
    const afterMs = data.pruneAfterMs;
    if (afterMs === undefined) return [];
    return (await destroySnapshotsIn(lastSnapshotStore(), data))
        .slice(1)
        .filter(
            ({ stack, takenAt, location }) =>
                stack && Date.now() - takenAt > afterMs && location !== data.restore?.from,
        )
        .map(({ location }) => location);
}

export async function pruneLastSnapshots(data: Arguments, tell: (line: string) => void): Promise<void> {
    for (const path of await prunableLastSnapshots(data)) {
        await rm(path, { force: true });
        tell(`Deleted ${path}, as \`pruneAfter\` asks.`);
    }
}
