// etcd's events carry no time. Asking for the cluster's revision every second shows between which times each was written.

/** The cluster was at this revision at some time after `askedAt`, and had reached it by `answeredAt`. */
export interface Reading {
    revision: number;
    askedAt: number;
    answeredAt: number;
}

export class Timeline {
    /** In the order of their revisions. */
    private readonly readings: Reading[] = [];

    add(reading: Reading): void {
        const last = this.readings.at(-1);
        if (!last || reading.revision > last.revision) this.readings.push(reading);
        else last.askedAt = Math.max(last.askedAt, reading.askedAt);
    }

    /** For a revision that has arrived by `now`. */
    boundsOf(revision: number, now: number): Record<"after" | "by", number> {
        const index = this.readings.findIndex((reading) => reading.revision >= revision);
        const [before, since] = index < 0 ? [this.readings.at(-1)] : [this.readings[index - 1], this.readings[index]];
        return { after: before?.askedAt ?? 0, by: Math.min(now, since?.answeredAt ?? now) };
    }

    /** No revision above this one was written before the result. */
    completeUntil(revision: number): number {
        return this.boundsOf(revision + 1, 0).after;
    }

    /** Forgets what only this revision and earlier ones need. */
    forgetUpTo(revision: number): void {
        this.readings.splice(
            0,
            Math.max(
                0,
                this.readings.findLastIndex((reading) => reading.revision <= revision),
            ),
        );
    }
}
