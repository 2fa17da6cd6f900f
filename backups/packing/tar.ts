import { Parser } from "tar";
import type { Piece } from "../source-file";

export async function* piecesOfTar(chunks: AsyncIterable<Buffer>): AsyncGenerator<Piece> {
    const pieces: Piece[] = [];
    // The parser emits within `write` and `end`, and throws from there when it has no listener for errors.
    const parser = new Parser({
        strict: true,
        onReadEntry(entry) {
            const file = { name: entry.path };
            entry.on("data", (data) => pieces.push({ file, data }));
        },
    });
    for await (const chunk of chunks) {
        parser.write(chunk);
        yield* pieces.splice(0);
    }
    parser.end();
    yield* pieces;
}
