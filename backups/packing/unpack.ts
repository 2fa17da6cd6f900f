// Takes a database out of the packing that backup tools put around it. The format is told by content, not by name.
import { pipeline } from "node:stream";
import { createUnzip } from "node:zlib";
import { hasCode, messageOf } from "../../base/errors";
import { shown } from "../../base/shown";
import { beginsAsDatabase, HEAD_BYTES } from "../../etcd/database/bolt";
import { decrypted } from "../encryption";
import { Refusal } from "../refusal";
import type { Piece, SourceFile } from "../source-file";

/** How each format begins, in hex. A tar comes first, since it begins with a file's name, which could be anything. */
const SIGNATURES = {
    tar: /^.{514}7573746172/,
    age: /^6167652d656e6372797074696f6e2e6f72672f/,
    "age --armor": /^2d2d2d2d2d424547494e20414745/,
    gzip: /^1f8b/,
    zlib: /^78(01|5e|9c|da)/,
    zip: /^504b(0304|0506)/,
    bzip2: /^425a68/,
    xz: /^fd377a585a00/,
    zstd: /^28b52ffd/,
    "7z": /^377abcaf271c/,
};
const SIGNATURE_BYTES = 512;
const NAMES_SHOWN = 5;

export type Packing = keyof typeof SIGNATURES;

/** Undefined for a file that is not packed. */
export async function packingOf(file: SourceFile): Promise<Packing | undefined> {
    const end = Math.min(file.size, SIGNATURE_BYTES);
    return end === 0 ? undefined : packingOfContent(await file.read({ start: 0, end }));
}

export async function* unpack(file: SourceFile, packing: Packing, keys?: string[]): AsyncGenerator<Buffer> {
    if (packing === "age") {
        yield* decrypted(await file.read(), keys);
        return;
    }
    // The pipeline passes an error of either stream on to our reader.
    const inflated = async (): Promise<AsyncIterable<Buffer>> =>
        pipeline(await file.read(), createUnzip(), () => undefined);
    const fromTar = async (chunks: AsyncIterable<Buffer>): Promise<AsyncIterable<Buffer>> =>
        onlyDatabaseIn((await import("./tar.js")).piecesOfTar(chunks));
    try {
        if (packing === "zip") yield* onlyDatabaseIn((await import("./zip.js")).piecesOfZip(file));
        else if (packing === "tar") yield* await fromTar(await file.read());
        else if (packing !== "gzip" && packing !== "zlib")
            throw new Refusal(`is packed with ${packing}. Unpack it, and set \`restore.from\` to the snapshot in it`);
        else if ((await packingOfContent(await inflated())) === "tar") yield* await fromTar(await inflated());
        else yield* await inflated();
    } catch (error) {
        if (error instanceof Refusal) throw error;
        if (hasCode(error, "Z_BUF_ERROR", "Z_DATA_ERROR"))
            throw new Refusal(`is a ${packing} file that is cut short or damaged`);
        throw new Refusal(`is a ${packing} file that cannot be unpacked: ${messageOf(error)}`);
    }
}

async function packingOfContent(chunks: AsyncIterable<Buffer>): Promise<Packing | undefined> {
    let head = Buffer.alloc(0);
    for await (const chunk of chunks) {
        head = Buffer.concat([head, chunk.subarray(0, SIGNATURE_BYTES)]);
        if (head.length >= SIGNATURE_BYTES) break;
    }
    if (beginsAsDatabase(head)) return undefined;
    return (Object.keys(SIGNATURES) as Packing[]).find((name) => SIGNATURES[name].test(head.toString("hex")));
}

/** Tools pack other files beside the snapshot, such as RKE's state. With two databases, we cannot know which is meant. */
async function* onlyDatabaseIn(pieces: AsyncIterable<Piece>): AsyncGenerator<Buffer> {
    const names: string[] = [];
    let [current, database]: (Piece["file"] | undefined)[] = [];
    let head = Buffer.alloc(0);
    for await (const { file, data } of pieces) {
        if (file !== current) {
            [current, head] = [file, Buffer.alloc(0)];
            if (names.length <= NAMES_SHOWN) names.push(names.length < NAMES_SHOWN ? shown(file.name) : "and more");
        }
        if (file === database) yield data;
        if (head.length >= HEAD_BYTES) continue;
        head = Buffer.concat([head, data]);
        if (!beginsAsDatabase(head)) continue;
        if (database) {
            throw new Refusal(
                `holds more than one database: ${shown(database.name)} and ${shown(file.name)}. ` +
                    "Unpack it, and set `restore.from` to the one that you want",
            );
        }
        database = file;
        yield head;
    }
    if (!database) throw new Refusal(`holds no etcd snapshot. Its files are: ${names.join(", ") || "none"}`);
}
