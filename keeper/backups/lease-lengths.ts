// A watch names a key's lease, but not how long that is. A restore needs both.
import type { Lookout } from "../lookout";

const AT_ONCE = 64;
const REMEMBERED = 10_000;

export class LeaseLengths {
    private readonly known = new Map<string, number>();
    /** The leases that the last saved segment lacks, and those that the one being saved will. */
    private owed: string[] = [];
    private unanswered: string[] = [];

    constructor(private readonly lookout: Lookout) {}

    /** In seconds. It leaves out those that have ended. If no member answers, they come with the next call, so the changes need not wait. */
    async of(used: string[]): Promise<Record<string, number>> {
        const ids = [...new Set([...used, ...this.owed])];
        this.unanswered = [];
        if (this.known.size > REMEMBERED) this.known.clear();
        const unknown = ids.filter((id) => !this.known.has(id));
        for (let start = 0; start < unknown.length; start += AT_ONCE) {
            const batch = unknown.slice(start, start + AT_ONCE);
            const lengths = await this.lookout.ask((_records, voter) =>
                Promise.all(batch.map(async (id) => [id, await voter.keys.ttlOf(id)] as const)),
            );
            if (!lengths) {
                this.unanswered = unknown.slice(start);
                break;
            }
            for (const [id, seconds] of lengths) if (seconds !== undefined) this.known.set(id, seconds);
        }
        return Object.fromEntries(ids.flatMap((id) => (this.known.has(id) ? [[id, this.known.get(id) ?? 0]] : [])));
    }

    /** Until the answer of `of` is in the store, the earlier leases are still owed. */
    wereSaved(): void {
        this.owed = this.unanswered;
    }
}
