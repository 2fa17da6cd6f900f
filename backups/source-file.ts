// A file on this machine or in S3, read in the same way.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import type { Readable } from "node:stream";
import { isInS3 } from "../spec/parts/restore";
import type { Backup } from "../spec/parts/backup";

export interface SourceFile {
    size: number;
    /** `end` is exclusive. */
    read(range?: { start: number; end: number }): Promise<Readable>;
}

/** Some bytes of a file in a zip or a tar. The pieces of one file come in order, and share one `file` object. */
export interface Piece {
    file: { name: string };
    data: Buffer;
}

/** An S3 object is read with the endpoint and keys of `backup.s3`, even from another bucket. */
export async function openSourceFile(from: string, backup: Backup | undefined): Promise<SourceFile> {
    if (isInS3(from)) {
        const [bucket = "", ...parts] = from.slice("s3://".length).split("/");
        const store = await (await import("./s3.js")).S3Store.at({ ...backup?.s3, bucket, prefix: "" });
        const key = parts.join("/");
        return { size: await store.sizeOf(key), read: (range) => store.open(key, range) };
    }
    const found = await stat(from);
    if (found.isDirectory()) throw new Error("it is a folder. If it is etcd's data folder, add /member/snap/db");
    return {
        size: found.size,
        read: (range) => Promise.resolve(createReadStream(from, range && { ...range, end: range.end - 1 })),
    };
}
