import { readFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateRawSync, gunzipSync } from "node:zlib";
import { Header } from "tar";

type Files = Record<string, Buffer | string>;

/** Saved by etcdctl 3.3.15 from a member of that release, which held the one key "old". */
export const SNAPSHOT_OF_3_3 = gunzipSync(readFileSync(join(import.meta.dirname, "etcd-3.3.db.gz")));

const words = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
const longs = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);

/** As Go writes it, and so k3s and RKE: deflated, with each file's sizes after its content. */
export function zipOf(files: Files, { isEncrypted = false } = {}) {
    let [body, index] = [Buffer.alloc(0), Buffer.alloc(0)];
    for (const [name, content] of Object.entries(files)) {
        const packed = deflateRawSync(content);
        const format = words(20, 8 + Number(isEncrypted), 8, 0, 0);
        const sizes = longs(crc32(content), packed.length, Buffer.byteLength(content));
        const place = [words(name.length, 0, 0, 0, 0), longs(0, body.length), Buffer.from(name)];
        index = Buffer.concat([index, longs(0x02014b50), words(20), format, sizes, ...place]);
        const header = [longs(0x04034b50), format, longs(0, 0, 0), words(name.length, 0), Buffer.from(name)];
        body = Buffer.concat([body, ...header, packed, longs(0x08074b50), sizes]);
    }
    const count = Object.keys(files).length;
    const end = [longs(0x06054b50), words(0, 0, count, count), longs(index.length, body.length), words(0)];
    return Buffer.concat([body, index, ...end]);
}

export function tarOf(files: Files) {
    const blocks = Object.entries(files).flatMap(([path, content]) => {
        const [header, size] = [Buffer.alloc(512), Buffer.byteLength(content)];
        new Header({ path, size, type: path.endsWith("/") ? "Directory" : "File" }).encode(header);
        return [header, Buffer.from(content), Buffer.alloc(-size & 511)];
    });
    return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}
