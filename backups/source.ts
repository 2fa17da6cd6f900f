// Reads the file that `restore.from` names. Each error message completes a sentence that starts with the file's name.
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline as chain, type Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { beginsAsDatabase, HASH_BYTES, HEAD_BYTES } from "../etcd/database/bolt";
import { hasCode, messageOf } from "../base/errors";
import { isInS3, type Backup } from "../spec/parts/backup";

export interface Source {
    from: string;
    backup?: Backup;
    /** The members' quota in bytes. Reading stops there, however large the unpacked file is. */
    limit: number;
}

interface SourceFile {
    size: number;
    /** `end` is exclusive. */
    read(range?: { start: number; end: number }): Promise<Readable>;
}

/** An error whose message is already worded for the user. */
class Refusal extends Error {}

/** The path of the plain database: the file itself, or a copy at `scratch`. */
export function fetchSource(source: Source, scratch: string): Promise<string> {
    return worded(async () => {
        const file = await fileOf(source);
        if (!isInS3(source.from) && !(await isGzipped(file))) return source.from;
        await pipeline(await databaseIn(file, source), createWriteStream(scratch, { mode: 0o600 }));
        return scratch;
    });
}

/** Reads only its first bytes. Returns whether `from` is a plain database on this machine. */
export function peekAtSource(source: Source): Promise<boolean> {
    return worded(async () => {
        const file = await fileOf(source);
        if (!isInS3(source.from) && !(await isGzipped(file))) return true;
        const chunks = await databaseIn(file, source);
        await chunks.next();
        await chunks.return(undefined);
        return false;
    });
}

/** The SHA-256 of the database, in hex. It is the same for a snapshot, for its gzipped copy and for the bare file. */
export function digestOfSource(source: Source): Promise<string> {
    return worded(async () => {
        const file = await fileOf(source);
        // A snapshot ends with that hash, so we need not download the rest.
        if (file.size % 512 === HASH_BYTES && !(await isGzipped(file)))
            return (await buffer(await file.read({ start: file.size - HASH_BYTES, end: file.size }))).toString("hex");
        const hash = createHash("sha256");
        let [size, tail] = [0, Buffer.alloc(0)];
        for await (const chunk of await databaseIn(file, source)) {
            hash.update(chunk);
            size += chunk.length;
            tail = Buffer.concat([tail, chunk.subarray(-HASH_BYTES)]).subarray(-HASH_BYTES);
        }
        return (size % 512 === HASH_BYTES ? tail : hash.digest()).toString("hex");
    });
}

/** An S3 object is read with the endpoint and keys of `backup.s3`, even from another bucket. */
async function fileOf({ from, backup }: Source): Promise<SourceFile> {
    if (isInS3(from)) {
        const [bucket = "", ...parts] = from.slice("s3://".length).split("/");
        const store = new (await import("./s3.js")).S3Store({ ...backup?.s3, bucket, prefix: "" });
        const key = parts.join("/");
        return { size: await store.sizeOf(key), read: (range) => store.open(key, range) };
    }
    const found = await stat(from);
    if (found.isDirectory()) throw new Error("it is a folder. In a data folder, name member/snap/db");
    return {
        size: found.size,
        read: (range) => Promise.resolve(createReadStream(from, range && { ...range, end: range.end - 1 })),
    };
}

async function isGzipped(file: SourceFile): Promise<boolean> {
    return file.size >= 2 && (await buffer(await file.read({ start: 0, end: 2 }))).readUInt16BE(0) === 0x1f8b;
}

async function databaseIn(file: SourceFile, { limit }: Source): Promise<AsyncGenerator<Buffer, undefined>> {
    const isPacked = await isGzipped(file);
    const stored = await file.read();
    // The pipeline passes an error of either stream on to our reader.
    return vetted(isPacked ? chain(stored, createGunzip(), () => undefined) : stored, limit);
}

async function* vetted(chunks: AsyncIterable<Buffer>, limit: number): AsyncGenerator<Buffer, undefined> {
    let [size, head] = [0, Buffer.alloc(0)];
    for await (const chunk of chunks) {
        if (head.length < HEAD_BYTES) head = Buffer.concat([head, chunk.subarray(0, HEAD_BYTES)]);
        if (head.length >= HEAD_BYTES && !beginsAsDatabase(head)) throw new Refusal("is not an etcd snapshot");
        size += chunk.length;
        if (size >= limit)
            throw new Refusal(`takes more than the ${limit} bytes that "quota-backend-bytes" in \`settings\` allows`);
        yield chunk;
    }
}

async function worded<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
        return await work();
    } catch (error) {
        if (error instanceof Refusal) throw error;
        if (hasCode(error, "ENOENT")) throw new Error("does not exist");
        if (hasCode(error, "Z_BUF_ERROR", "Z_DATA_ERROR"))
            throw new Error("is a gzip file that is cut short or damaged");
        throw new Error(`cannot be read: ${messageOf(error)}`);
    }
}
