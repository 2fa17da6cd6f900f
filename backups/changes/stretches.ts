// What a continuous backup can restore, as far as the names of its files tell.
import { type SnapshotName, isBase, type Base } from "../names";
import type { Store } from "../store";
import { reachOf } from "./chain";
import { ChangeLog } from "./change-log";

export interface Point {
    revision: number;
    /** In milliseconds since 1970. */
    time: number;
}

/** Every revision from one point to the other can be restored. */
export interface Stretch {
    clusterId?: string;
    from: Point;
    to: Point;
}

/** The ranges that these snapshots and their segments can restore, the oldest first. */
export async function stretchesOf(store: Store, snapshots: SnapshotName[]): Promise<Stretch[]> {
    const bases = snapshots.filter(isBase).sort((a, b) => a.takenAt - b.takenAt);
    const clusters = [...new Set(bases.map(({ clusterId }) => clusterId))];
    const all = clusters.map((id) =>
        stretchesOfCluster(
            store,
            bases.filter(({ clusterId }) => clusterId === id),
        ),
    );
    return (await Promise.all(all)).flat();
}

async function stretchesOfCluster(store: Store, bases: Base[]): Promise<Stretch[]> {
    const segments = bases[0] ? await new ChangeLog(store, bases[0]).list(bases[0].revisions.low) : [];
    const stretches: Stretch[] = [];
    for (const { revisions, takenAt, clusterId } of bases) {
        const last = stretches.at(-1);
        if (last && revisions.high <= last.to.revision && takenAt <= last.to.time) continue;
        const reach = reachOf(segments, revisions.low);
        const until = segments.findLast((segment) => segment.last === reach)?.until;
        if (reach < revisions.high || until === undefined) continue;
        const to = { revision: reach, time: Math.max(takenAt, until) };
        if (last && revisions.high <= last.to.revision) last.to = to;
        else stretches.push({ clusterId, from: { revision: revisions.high, time: takenAt }, to });
    }
    return stretches;
}
