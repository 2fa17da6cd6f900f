import { Readable } from "node:stream";
import { crc32 } from "node:zlib";
import { fromRandomAccessReaderPromise, RandomAccessReader } from "yauzl";
import type { Piece, SourceFile } from "../source-file";

/** A zip's index is at its end, so it is read in ranges. That also works in S3. */
class RangeReader extends RandomAccessReader {
    constructor(private readonly file: SourceFile) {
        super();
    }

    override _readStreamForRange(start: number, end: number): Readable {
        return Readable.from(this.chunksOf(start, end), { objectMode: false });
    }

    private async *chunksOf(start: number, end: number): AsyncGenerator<Buffer> {
        yield* await this.file.read({ start, end });
    }
}

export async function* piecesOfZip(packed: SourceFile): AsyncGenerator<Piece> {
    // If it decoded the names, yauzl would refuse an absolute path. We write to no path that a zip names.
    const zip = await fromRandomAccessReaderPromise(new RangeReader(packed), packed.size, { decodeStrings: false });
    for await (const entry of zip.eachEntry()) {
        const file = { name: entry.fileNameRaw.toString() };
        if (entry.isEncrypted()) throw new Error("it has a password");
        let checksum = 0;
        for await (const data of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
            checksum = crc32(data, checksum);
            yield { file, data };
        }
        if (checksum !== entry.crc32) throw new Error("a file in it does not match its checksum");
    }
}
