import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { digestOfSource, fetchSource, peekAtSource } from "../../../backups/source";
import { SNAPSHOT_OF_3_3 as SNAPSHOT, tarOf, zipOf } from "../../support/backups/packing";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";

const HASH = SNAPSHOT.subarray(-32).toString("hex");
const NOISE = randomBytes(300_000);
const DATA_FOLDER = { "member/": "", "member/wal/0.wal": NOISE, "member/snap/db": SNAPSHOT, "member/z": "" };

function sourceOf(context: Cleanup, content: Buffer, limit = 2 ** 30) {
    const from = join(scratchFolder(context), "backup");
    writeFileSync(from, content);
    return { from, limit };
}

/** A snapshot is told by having 32 bytes more than a whole number of blocks. */
function zipOfThatSize() {
    const zip = zipOf({ db: SNAPSHOT });
    // Its last field is the length of a comment.
    const comment = Buffer.alloc((32 - zip.length) & 511);
    zip.writeUInt16LE(comment.length, zip.length - 2);
    return Buffer.concat([zip, comment]);
}

test.for<[string, () => Buffer]>([
    ["a zip of k3s", () => zipOf({ "on-demand-server-1642532094": SNAPSHOT })],
    ["a zip of RKE", () => zipOf({ "/backup/2021-01-08T21:16:56Z_etcd": SNAPSHOT, "/etc/a.rkestate": "{}" })],
    ["a zip of macOS", () => zipOf({ "a/": "", "__MACOSX/a/._s.db": NOISE, "a/s.db": SNAPSHOT })],
    ["a zip with the size of a snapshot", zipOfThatSize],
    ["a tar", () => tarOf(DATA_FOLDER)],
    ["a gzipped tar", () => gzipSync(tarOf(DATA_FOLDER))],
    ["gzip", () => gzipSync(SNAPSHOT)],
    ["zlib", () => deflateSync(SNAPSHOT)],
])("a snapshot comes out of %s, and counts as the same content", async ([, pack], context) => {
    const source = sourceOf(context, pack());
    expect(await peekAtSource(source)).toBe(false);
    expect(readFileSync(await fetchSource(source, `${source.from}.db`)).equals(SNAPSHOT)).toBe(true);
    expect(await digestOfSource(source)).toBe(HASH);
});

function withWrongChecksum() {
    const zip = zipOf({ db: SNAPSHOT });
    zip[zip.lastIndexOf(Buffer.from(Uint32Array.of(crc32(SNAPSHOT)).buffer))] ^= 1;
    return zip;
}

const startingWith = (hex: string) => Buffer.concat([Buffer.from(hex, "hex"), NOISE]);

test.for<[string, () => Buffer]>([
    ['holds more than one database: "a.db" and "b.db". Unpack it', () => zipOf({ "a.db": SNAPSHOT, "b.db": SNAPSHOT })],
    ['holds no etcd snapshot. Its files are: "a.yaml", "b"', () => gzipSync(tarOf({ "a.yaml": "{}", b: NOISE }))],
    ["holds no etcd snapshot. Its files are: none", () => zipOf({})],
    ["is a zip file that cannot be unpacked: End of central", () => zipOf({ db: SNAPSHOT }).subarray(0, 300)],
    ["is a zip file that cannot be unpacked: it has a password", () => zipOf({ db: SNAPSHOT }, { isEncrypted: true })],
    ["is a zip file that cannot be unpacked: a file in it does not match", withWrongChecksum],
    ["is a tar file that cannot be unpacked: TAR_BAD_ARCHIVE", () => tarOf({ db: SNAPSHOT }).subarray(0, 9000)],
    ["is a gzip file that is cut short or damaged", () => gzipSync(tarOf(DATA_FOLDER)).subarray(0, 200_000)],
    ["is not an etcd snapshot", () => gzipSync(NOISE)],
    ["is packed with bzip2. Unpack it", () => startingWith("425a6839")],
    ["is packed with xz. Unpack it", () => startingWith("fd377a585a00")],
    ["is packed with zstd. Unpack it", () => startingWith("28b52ffd")],
])("a file is refused that %s", async ([message, pack], context) => {
    const source = sourceOf(context, pack());
    await expect(digestOfSource(source)).rejects.toThrow(message);
    await expect(fetchSource(source, `${source.from}.db`)).rejects.toThrow(message);
});

test("unpacking stops at the quota", async (context) => {
    const large = { db: Buffer.concat([SNAPSHOT, Buffer.alloc(2 ** 22)]) };
    for (const packed of [zipOf(large), gzipSync(tarOf(large))])
        await expect(digestOfSource(sourceOf(context, packed, 2 ** 20))).rejects.toThrow("takes more than the 1048576");
});
