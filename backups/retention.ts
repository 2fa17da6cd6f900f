// Which snapshots of one kind are no longer wanted.
import type { Backup } from "../spec/parts/backup";
import type { SnapshotName } from "./names";

/** An attempt that comes more than this long after the previous one counts as a new upgrade. */
const RETRY_GAP_MS = 7 * 86_400_000;

export interface Retention {
    /** Those that `keep` keeps, the newest first. */
    counted: SnapshotName[];
    surplus: SnapshotName[];
}

export function retentionOf(newestFirst: SnapshotName[], backup: Backup): Retention {
    const groups: SnapshotName[][] = [];
    for (const name of newestFirst) {
        const group = groups.at(-1);
        const later = group?.at(-1);
        if (later && countAsOne(name, later, backup)) group?.push(name);
        else groups.push([name]);
    }
    // Of the attempts at one upgrade we keep the last, and the first, which predates any change.
    const counted = groups
        .slice(0, backup.keep)
        .flatMap((group) =>
            group.filter(({ occasion }, at) => occasion !== "upgrade" || !at || at === group.length - 1),
        );
    const kept = new Set([...counted, ...retainedByAge(newestFirst, backup)]);
    return { counted, surplus: newestFirst.filter((name) => !kept.has(name)) };
}

/** A keeper takes more than one in a period after a gap or a change, and those must not push out earlier periods. */
function countAsOne(name: SnapshotName, later: SnapshotName, { everyMinutes }: Backup): boolean {
    if (name.occasion === "scheduled" && everyMinutes)
        return periodOf(name.takenAt, everyMinutes * 60_000) === periodOf(later.takenAt, everyMinutes * 60_000);
    const isSameUpgrade = name.occasion === "upgrade" && name.note !== undefined && name.note === later.note;
    return isSameUpgrade && later.takenAt - name.takenAt < RETRY_GAP_MS;
}

/** The first of each period, so that a later snapshot never takes the place of one that was kept. */
function retainedByAge(newestFirst: SnapshotName[], { retain = [] }: Backup): SnapshotName[] {
    const scheduled = newestFirst.filter(({ occasion }) => occasion === "scheduled");
    const now = scheduled[0]?.takenAt ?? 0;
    return retain.flatMap(({ everyMs, forMs }) => {
        const firsts = new Map(scheduled.map((name) => [periodOf(name.takenAt, everyMs), name]));
        return [...firsts].flatMap(([period, name]) => (period >= periodOf(now - forMs, everyMs) ? name : []));
    });
}

/** Periods are counted from 1970 in UTC, so a day begins at midnight there. */
export const periodOf = (time: number, lengthMs: number): number => Math.floor(time / lengthMs);
