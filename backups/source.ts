// Reads the file that `restore.from` names. Each error message completes a sentence that starts with the file's name.
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { beginsAsDatabase, HASH_BYTES, HEAD_BYTES, endsInHash } from "../etcd/database/bolt";
import { hasCode, messageOf } from "../base/errors";
import { isInS3 } from "../spec/parts/restore";
import type { Backup } from "../spec/parts/backup";
import { Refusal } from "./refusal";
import { openSourceFile, type SourceFile } from "./source-file";
import { packingOf, unpack, type Packing } from "./packing/unpack";

export interface Source {
    from: string;
    backup?: Backup;
    /** The members' quota in bytes. Reading stops there, however large the unpacked file is. */
    limit: number;
    /** The private age keys, for a file that is encrypted. */
    keys?: string[];
}

/** The path of the plain database: the file itself, or a copy at `scratch`. */
export function fetchSource(source: Source, scratch: string): Promise<string> {
    return worded(async () => {
        const file = await openSourceFile(source.from, source.backup);
        const packing = await packingOf(file);
        if (!isInS3(source.from) && !packing) return source.from;
        await pipeline(await databaseIn(file, packing, source), createWriteStream(scratch, { mode: 0o600 }));
        return scratch;
    });
}

/** Reads only its first bytes. Returns whether `from` is a plain database on this machine. */
export function peekAtSource(source: Source): Promise<boolean> {
    return worded(async () => {
        const file = await openSourceFile(source.from, source.backup);
        const packing = await packingOf(file);
        if (!isInS3(source.from) && !packing) return true;
        const chunks = await databaseIn(file, packing, source);
        await chunks.next();
        await chunks.return(undefined);
        return false;
    });
}

/** The SHA-256 of the database, in hex. It is the same for a snapshot, for a packed copy and for the bare file. */
export function digestOfSource(source: Source): Promise<string> {
    return worded(async () => {
        const file = await openSourceFile(source.from, source.backup);
        const packing = await packingOf(file);
        // A snapshot ends with that hash, so we need not download the rest.
        if (endsInHash(file.size) && !packing)
            return (await buffer(await file.read({ start: file.size - HASH_BYTES, end: file.size }))).toString("hex");
        const hash = createHash("sha256");
        let [size, tail] = [0, Buffer.alloc(0)];
        for await (const chunk of await databaseIn(file, packing, source)) {
            hash.update(chunk);
            size += chunk.length;
            tail = Buffer.concat([tail, chunk.subarray(-HASH_BYTES)]).subarray(-HASH_BYTES);
        }
        return (endsInHash(size) ? tail : hash.digest()).toString("hex");
    });
}

async function databaseIn(
    file: SourceFile,
    packing: Packing | undefined,
    { limit, keys }: Source,
): Promise<AsyncGenerator<Buffer, undefined>> {
    return vetted(packing ? unpack(file, packing, keys) : await file.read(), limit);
}

async function* vetted(chunks: AsyncIterable<Buffer>, limit: number): AsyncGenerator<Buffer, undefined> {
    let [size, head] = [0, Buffer.alloc(0)];
    for await (const chunk of chunks) {
        if (head.length < HEAD_BYTES) head = Buffer.concat([head, chunk.subarray(0, HEAD_BYTES)]);
        if (head.length >= HEAD_BYTES && !beginsAsDatabase(head)) throw new Refusal("is not an etcd snapshot");
        size += chunk.length;
        if (size >= limit)
            throw new Refusal(
                `takes more than the ${limit} bytes that "quota-backend-bytes" in \`settings\` allows. Raise that setting`,
            );
        yield chunk;
    }
}

async function worded<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
        return await work();
    } catch (error) {
        if (error instanceof Refusal) throw error;
        if (hasCode(error, "ENOENT")) throw new Error("does not exist");
        throw new Error(`cannot be read: ${messageOf(error)}`);
    }
}
