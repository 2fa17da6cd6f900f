// The calls on users' keys. Keys and values are bytes.
import { type IRequestOp, Range } from "etcd3";
import { messageOf } from "../../base/errors";
import { keyValueOf, type KeyValue } from "../database/records";
import type { Connection } from "./connection";
import { Compacted, repliesIn, watchRequest, type WatchReply } from "./watch";

/** etcd walks its whole index of a range for each page. */
const LARGE_CALL_MS = 30_000;
const PAGE = { bytes: 2 ** 21, firstKeys: 8, mostKeys: 1000 };

/** A put, or with no `value` a delete, of a key that was last changed at `modRevision`. That is 0 if it does not exist. */
export interface Edit {
    key: Buffer;
    modRevision: number;
    value?: Buffer;
    lease?: string;
}

export class Keyspace {
    constructor(private readonly client: Connection) {}

    /** Linearizable: every write that had ended before the call is at or below it. */
    async revision(): Promise<number> {
        return Number((await this.client.kv.range({ key: Buffer.alloc(1), count_only: true })).header.revision);
    }

    /** How many keys this member has at that revision. It reads only its index, which is in memory. */
    async count(revision: bigint): Promise<string> {
        const all = { ...rangeOf("", ""), revision: String(revision) };
        const deadline = Date.now() + LARGE_CALL_MS;
        return (await this.client.kv.range({ ...all, count_only: true }, { deadline })).count;
    }

    /** Every change from that revision on. It ends only with an error, which may be `Compacted`. */
    async *watch(from: number): AsyncGenerator<WatchReply> {
        for await (const replies of this.client.watch(watchRequest(from), repliesIn)) yield* replies;
        throw new Error("the member has ended the watch");
    }

    /** The keys under the prefix at that revision, in order. It may throw `Compacted`. */
    async *under(prefix: Buffer, revision: number): AsyncGenerator<KeyValue> {
        let [key, limit] = [prefix, PAGE.firstKeys];
        for (;;) {
            const { kvs, more } = await this.client.kv
                .range(
                    { key, range_end: endOfPrefix(prefix), revision, limit },
                    { deadline: Date.now() + LARGE_CALL_MS },
                )
                .catch((error: unknown) => {
                    const isGone = messageOf(error).includes("has been compacted");
                    throw isGone ? new Compacted(`etcd has compacted revision ${revision}`) : error;
                });
            for (const kv of kvs)
                yield keyValueOf({ ...kv, createRevision: kv.create_revision, modRevision: kv.mod_revision });
            if (!more) return;
            key = Buffer.concat([kvs.at(-1)?.key ?? key, Buffer.alloc(1)]);
            const bytes = kvs.reduce((sum, kv) => sum + kv.key.length + kv.value.length, 0);
            limit = Math.min(PAGE.mostKeys, 2 * limit, Math.ceil((limit * PAGE.bytes) / bytes));
        }
    }

    /** At most `limit` keys from `start` up to `end`, without their values. An empty `end` is the end of the keyspace. */
    async between(start: string, end: string, limit: number): Promise<{ key: string; lease: string }[]> {
        const { kvs } = await this.client.kv.range({ ...rangeOf(start, end), limit, keys_only: true });
        return kvs.map((entry) => ({ key: entry.key.toString(), lease: entry.lease }));
    }

    /** How many keys there are from `start` up to `end`, and the sizes of the first few with their values. */
    async sample(
        start: Buffer,
        end: Buffer,
        limit: number,
    ): Promise<{ count: number; entries: { key: Buffer; bytes: number }[] }> {
        const request = { ...rangeOf(start, end), limit, serializable: true };
        const { kvs, count } = await this.client.kv.range(request, { deadline: Date.now() + LARGE_CALL_MS });
        return {
            count: Number(count),
            entries: kvs.map(({ key, value }) => ({ key, bytes: key.length + value.length })),
        };
    }

    /** Makes all the edits, or none if one of their keys has changed. Returns whether it has made them. */
    async edit(edits: Edit[]): Promise<boolean> {
        const { succeeded } = await this.client.kv.txn(
            {
                compare: edits.map(({ key, modRevision }) => ({
                    key,
                    target: "Mod",
                    result: "Equal",
                    mod_revision: modRevision,
                })),
                success: edits.map(({ key, value, lease }): IRequestOp =>
                    value ? { request_put: { key, value, lease } } : { request_delete_range: { key } },
                ),
            },
            { deadline: Date.now() + LARGE_CALL_MS },
        );
        return succeeded;
    }

    /** The seconds that the lease was granted for. Undefined once it has ended. */
    async ttlOf(lease: string): Promise<number | undefined> {
        return Number((await this.client.leases.leaseTimeToLive({ ID: lease })).grantedTTL) || undefined;
    }
}

/** An empty bound is open, which etcd writes as a single zero. */
function rangeOf(start: Buffer | string, end: Buffer | string): { key: Buffer; range_end: Buffer } {
    const orOpen = (bound: Buffer | string): Buffer => (bound.length > 0 ? Buffer.from(bound) : Buffer.alloc(1));
    return { key: orOpen(start), range_end: orOpen(end) };
}

/** The first key that comes after all those with the prefix. To etcd, a single zero is the end of all keys. */
export const endOfPrefix = (prefix: Buffer): Buffer => Range.prefix(prefix).end;
