// The file that `restore.from` names.
import { createReadStream, createWriteStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import type { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { hasCode, messageOf } from "../etcd/errors";
import { openStore, type Backup } from "./store";

export const isInS3 = (from: string): boolean => from.startsWith("s3://");

/** The path of the plain database: the file itself, or a copy at `scratch`. Errors are words that follow its name. */
export async function fetchSource(from: string, backup: Backup | undefined, scratch: string): Promise<string> {
    return worded(async () => {
        let path = from;
        if (isInS3(from))
            await pipeline(await openObject(from, backup), createWriteStream((path = `${scratch}.download`)));
        if (!(await isGzipped(path))) return path;
        await pipeline(createReadStream(path), createGunzip(), createWriteStream(scratch));
        return scratch;
    });
}

/** As far as it goes without a download. Returns whether `from` is the plain database. */
export function peekAtSource(from: string, backup: Backup | undefined): Promise<boolean> {
    return worded(async () => {
        if (!isInS3(from)) return !(await isGzipped(from));
        (await openObject(from, backup)).destroy();
        return false;
    });
}

/** With the endpoint and the keys of `backup.s3`, whichever bucket it is in. */
async function openObject(from: string, backup: Backup | undefined): Promise<Readable> {
    const [bucket = "", ...key] = from.slice("s3://".length).split("/");
    return (await openStore({ s3: { ...backup?.s3, bucket, prefix: "" } })).open(key.join("/"));
}

async function isGzipped(path: string): Promise<boolean> {
    if ((await stat(path)).isDirectory()) throw new Error("it is a folder. In a data folder, name member/snap/db");
    const file = await open(path);
    const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
    return buffer.readUInt16BE(0) === 0x1f8b;
}

async function worded<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
        return await work();
    } catch (error) {
        if (hasCode(error, "ENOENT")) throw new Error("does not exist");
        if (hasCode(error, "Z_BUF_ERROR", "Z_DATA_ERROR"))
            throw new Error("is a gzip file that is cut short or damaged");
        throw new Error(`cannot be read: ${messageOf(error)}`);
    }
}
