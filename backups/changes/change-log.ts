// The segments of one etcd cluster, in a folder of the store.
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../base/errors";
import { Refusal } from "../refusal";
import type { Store } from "../store";
import { rangeText, type Chain } from "./chain";
import { decode, encode, isIntact, parseSegmentName, sortKeyOf } from "./segment";
import type { Content, Draft, Segment } from "./segment";

/** Segments are small, so most of the time goes to waiting for the store. */
const AT_ONCE = 16;

export type Stamped = Segment & { stamp: string };

export class ChangeLog {
    private readonly store: Store;
    private readonly clusterId: string;

    constructor(parent: Store, { tokenDigits, clusterId = "" }: { tokenDigits: string; clusterId?: string }) {
        this.store = parent.within(`changes-${tokenDigits}-${clusterId}`);
        this.clusterId = clusterId;
    }

    get location(): string {
        return this.store.locationOf("");
    }

    /** Those that end at that revision or later, in the order of their ends. */
    async list(from = 0): Promise<Stamped[]> {
        const all: Stamped[] = [];
        for await (const page of this.pagesFrom(from)) all.push(...page);
        return all;
    }

    async append(draft: Draft, recipients: string[] | undefined): Promise<void> {
        const { name, stored } = await encode(draft, this.clusterId, recipients);
        await this.store.put(name, [stored]);
    }

    async isIntact(segment: Segment): Promise<boolean> {
        return isIntact(segment, await this.store.open(segment.name));
    }

    /** The chain's segments from the top down, each with only the revisions that are needed, the newest first. */
    async *read({ links }: Chain, keys: string[] | undefined): AsyncGenerator<Content> {
        const fetched = Readable.from(links).map(
            // An error waits for its turn, since the reader may stop before it needs that segment.
            async (link: Chain["links"][0]) => [
                link,
                await this.store.open(link.segment.name).then(buffer).catch(asError),
            ],
            { concurrency: AT_ONCE },
        ) as AsyncIterable<[Chain["links"][0], Buffer | Error]>;
        for await (const [{ segment, first, last }, stored] of fetched) {
            const content =
                stored instanceof Error ? stored : await decode(segment, stored, this.clusterId, keys).catch(asError);
            if (content instanceof Error) {
                const why = content instanceof Refusal ? content.message : `cannot be read: ${content.message}`;
                const location = this.store.locationOf(segment.name);
                throw new Refusal(
                    `needs ${rangeText(segment)} from a segment that ${why}. That segment is ${location}`,
                );
            }
            const needed = content.revisions.filter(({ revision }) => revision >= first && revision <= last);
            yield { leases: content.leases, revisions: needed.reverse() };
        }
    }

    /**
     * Deletes those that end before that revision, the oldest first. If the store has locked one, it stops there,
     * and returns the revision that this one builds on.
     */
    async deleteBefore(revision: number): Promise<number | undefined> {
        for await (const page of this.pagesFrom(0)) {
            const due = page.filter(({ last }) => last < revision);
            for (let start = 0; start < due.length; start += AT_ONCE) {
                const batch = due.slice(start, start + AT_ONCE);
                const isDeleted = await Promise.all(batch.map(({ name }) => this.store.delete(name)));
                const locked = batch[isDeleted.indexOf(false)];
                if (locked) return Math.min(locked.first - 1, locked.last);
            }
            if (due.length < page.length) break;
        }
        return undefined;
    }

    private async *pagesFrom(revision: number): AsyncGenerator<Stamped[]> {
        for await (const files of this.store.scan(sortKeyOf(revision))) {
            yield files.flatMap(({ name, stamp }) => {
                const segment = parseSegmentName(name);
                return segment ? { ...segment, stamp } : [];
            });
        }
    }
}

const asError = (error: unknown): Error => (error instanceof Error ? error : new Error(messageOf(error)));
