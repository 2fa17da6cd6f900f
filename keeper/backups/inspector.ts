// Looks for a segment that is missing or damaged since the newest snapshot, while a new snapshot can still mend that.
import { chainOf, rangeText } from "../../backups/changes/chain";
import type { ChangeLog, Stamped } from "../../backups/changes/change-log";
import { Forbidden } from "../../backups/store";
import { messageOf } from "../../base/errors";

const AT_ONCE = 16;

export interface Flaw {
    /** A snapshot from this revision on does not need what is flawed. */
    last: number;
    cause: string;
}

export class Inspector {
    /** The names and stamps of the segments that it has read and found sound. */
    private sound = new Set<string>();
    /** The names of those that it has failed to read once, which a busy store may cause. */
    private readonly doubted = new Set<string>();
    private mayRead = true;

    constructor(
        private readonly log: ChangeLog,
        private readonly note: (message: string) => void,
    ) {}

    /** The store should lead from the revision `from` to `to`. Returns the highest flaw. */
    async inspect(from: number, to: number, signal: AbortSignal): Promise<Flaw | undefined> {
        const segments = await this.log.list(from);
        const { links, gap } = chainOf(segments, { first: from + 1, last: to });
        this.sound = new Set(segments.map(stampOf).filter((stamp) => this.sound.has(stamp)));
        const unread = links.filter(({ segment }) => !this.sound.has(stampOf(segment)));
        for (let start = 0; start < unread.length && this.mayRead && !signal.aborted; start += AT_ONCE) {
            const flaws = unread.slice(start, start + AT_ONCE).map(async ({ segment, last }) => {
                const fault = await this.faultOf(segment);
                return fault === undefined ? undefined : { last, cause: `the segment ${segment.name} ${fault}` };
            });
            const flaw = (await Promise.all(flaws)).find(Boolean);
            if (flaw) return flaw;
        }
        return gap && { last: gap.last, cause: `the store lacks ${rangeText(gap)}` };
    }

    private async faultOf(segment: Stamped): Promise<string | undefined> {
        try {
            if (!(await this.log.isIntact(segment))) return "is damaged";
            this.sound.add(stampOf(segment));
            this.doubted.delete(segment.name);
        } catch (error) {
            if (error instanceof Forbidden) this.stopReading();
            else if (this.doubted.delete(segment.name)) return `cannot be read: ${messageOf(error)}`;
            else this.doubted.add(segment.name);
        }
        return undefined;
    }

    private stopReading(): void {
        if (this.mayRead)
            this.note("It may not read the store, so it finds a segment that is missing, but not one that is damaged.");
        this.mayRead = false;
    }
}

const stampOf = ({ name, stamp }: Stamped): string => `${name} ${stamp}`;
