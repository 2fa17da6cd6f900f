import type { FileHandle } from "node:fs/promises";
import { deserialize, serialize } from "node:v8";

/** Batches that wait in a file, since all of them might not fit in memory. */
export class Spool<Item> {
    private readonly parts: { position: number; length: number }[] = [];
    private bytes = 0;

    constructor(private readonly file: FileHandle) {}

    async append(batch: Item[]): Promise<void> {
        const part = serialize(batch);
        await this.file.appendFile(part);
        this.parts.push({ position: this.bytes, length: part.length });
        this.bytes += part.length;
    }

    async *batches({ reversed = false } = {}): AsyncGenerator<Item[]> {
        for (const { position, length } of reversed ? this.parts.toReversed() : this.parts)
            yield deserialize((await this.file.read(Buffer.alloc(length), 0, length, position)).buffer) as Item[];
    }
}
