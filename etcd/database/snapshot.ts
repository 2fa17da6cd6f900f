// A snapshot is the database, followed by the SHA-256 of it.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { HASH_BYTES } from "./bolt";

/** Passes a snapshot through, and throws before the stream ends if it is truncated or damaged. */
export async function* checked(snapshot: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const hash = createHash("sha256");
    let last: Buffer | undefined;
    for await (const chunk of snapshot) {
        if (last) {
            hash.update(last);
            yield last;
        }
        last = chunk;
    }
    // etcd sends the hash as a message of its own.
    if (last?.length !== HASH_BYTES) throw new Error("the stream ended before etcd's hash");
    if (!hash.digest().equals(last)) throw new Error("the stream does not match etcd's hash");
    yield last;
}

/** A stopped member's database file, as a snapshot. */
export async function* snapshotOfFile(path: string): AsyncGenerator<Buffer> {
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 }) as AsyncIterable<Buffer>) {
        hash.update(chunk);
        yield chunk;
    }
    yield hash.digest();
}

/** The message is worded to follow the file's name. */
export async function requireOwnHash(path: string): Promise<void> {
    const start = (await stat(path)).size - HASH_BYTES;
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { end: start - 1, highWaterMark: 2 ** 20 }))
        hash.update(chunk as Buffer);
    if (!hash.digest().equals(await buffer(createReadStream(path, { start }))))
        throw new Error("does not match its hash");
}
