// Turns a watch's events into the lines of segments as they arrive. As objects, the events of one large delete would
// take ten times the memory.
import { changesTextOf, lineOf } from "../../backups/changes/segment";
import type { WatchEvent, WatchReply } from "../../etcd/client/watch";
import { NO_LEASE } from "../../etcd/database/records";

/** A line is whole in memory, here and in a restore. This is about 300,000 deletes. */
const MOST_LINE_BYTES = 32 * 2 ** 20;

/** One whole transaction. */
export interface Line {
    revision: number;
    text: string;
    leases: string[];
}

/** A revision that will never be saved. */
export class Unrecordable extends Error {}

/** Yields the lines of the revisions after `seen`. */
export async function* linesIn(
    replies: AsyncIterable<WatchReply>,
    seen: number,
    boundsOf: (revision: number) => Record<"after" | "by", number>,
): AsyncGenerator<Line[]> {
    let open = { revision: seen + 1, parts: [] as string[], bytes: 0, leases: new Set<string>() };
    const close = (): Line => {
        const { revision, parts, leases } = open;
        open = { revision: revision + 1, parts: [], bytes: 0, leases: new Set() };
        return { revision, text: lineOf(revision, boundsOf(revision), parts), leases: [...leases] };
    };
    for await (const { events, isFragment } of replies) {
        const lines: Line[] = [];
        for (const [revision, ofRevision] of byRevision(events)) {
            if (revision <= seen) continue;
            if (revision > open.revision && open.parts.length > 0) lines.push(close());
            const text = changesTextOf(ofRevision);
            const fault =
                revision === open.revision
                    ? (open.bytes += text.length) > MOST_LINE_BYTES && `revision ${revision} is too large to save`
                    : `the watch has skipped revision ${open.revision}`;
            if (fault) {
                yield lines;
                throw new Unrecordable(fault);
            }
            open.parts.push(text);
            for (const { lease } of ofRevision) if (lease !== NO_LEASE) open.leases.add(lease);
        }
        // A fragment may end in the middle of a transaction.
        if (!isFragment && open.parts.length > 0) lines.push(close());
        yield lines;
    }
}

function byRevision(events: WatchEvent[]): Map<number, WatchEvent[]> {
    const groups = new Map<number, WatchEvent[]>();
    for (const event of events) {
        const group = groups.get(event.modRevision);
        if (group) group.push(event);
        else groups.set(event.modRevision, [event]);
    }
    return groups;
}
