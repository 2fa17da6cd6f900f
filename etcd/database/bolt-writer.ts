// Writes a new bbolt file in one pass, from entries that are in order. No library for Node.js writes this format.
import { open, type FileHandle } from "node:fs/promises";
import { BRANCH, BUCKET_HEADER, ELEMENT, LEAF, MAGIC, PAGE_HEADER, type Entry } from "./bolt";

const META = 4;
const FORMAT = 2;
/** Has bbolt find the free pages itself, as it does for etcd. */
const NO_FREELIST = 2n ** 64n - 1n;
const IS_BUCKET = 1;
/** With etcd's revisions as keys, this many fit in one page of 4 KiB. */
const CHILDREN = 120;
const WRITE_BYTES = 2 ** 20;

export interface Bucket {
    name: string;
    entries: AsyncIterable<Entry[]> | Iterable<Entry[]>;
}

/** The buckets must be in the order of their names. `path` must not exist. */
export async function writeBolt(path: string, pageSize: number, buckets: Bucket[]): Promise<void> {
    const file = await open(path, "wx", 0o600);
    try {
        await new Writer(file, pageSize).write(buckets);
    } finally {
        await file.close();
    }
}

class Writer {
    private unwritten: Buffer[] = [];
    /** In pages. The two meta pages come first, and are filled in last. */
    private length = 2;
    private written = 0;

    constructor(
        private readonly file: FileHandle,
        private readonly pageSize: number,
    ) {}

    async write(buckets: Bucket[]): Promise<void> {
        this.unwritten.push(Buffer.alloc(2 * this.pageSize));
        const tops: Entry[] = [];
        for (const { name, entries } of buckets)
            tops.push({ key: Buffer.from(name), value: Buffer.concat([await this.tree(entries)], BUCKET_HEADER) });
        const root = this.page(LEAF, tops, IS_BUCKET).value;
        await this.flush();
        const metas = Buffer.concat([0, 1].map((id) => this.meta(id, root)));
        await this.file.write(metas, 0, metas.length, 0);
    }

    /** Returns the id of its top page. */
    private async tree(batches: Bucket["entries"]): Promise<Buffer> {
        let level: Entry[] = [];
        let [leaf, bytes]: [Entry[], number] = [[], PAGE_HEADER];
        let last: Buffer | undefined;
        for await (const batch of batches) {
            for (const entry of batch) {
                if (last && last.compare(entry.key) >= 0) throw new Error("has entries that are out of order");
                const more = ELEMENT + entry.key.length + entry.value.length;
                // A page may run on into the next ones. Large values share such a page, or most of it would be waste.
                const room = Math.ceil(bytes / this.pageSize) * this.pageSize - bytes;
                if (leaf.length > 0 && more > room && room < bytes / 16) {
                    level.push(this.page(LEAF, leaf));
                    [leaf, bytes] = [[], PAGE_HEADER];
                }
                leaf.push(entry);
                [bytes, last] = [bytes + more, entry.key];
            }
            if ((this.length - this.written) * this.pageSize >= WRITE_BYTES) await this.flush();
        }
        level.push(this.page(LEAF, leaf));
        while (level.length > 1) level = evenParts(level).map((children) => this.page(BRANCH, children));
        return level[0]?.value ?? Buffer.alloc(0);
    }

    /** Returns the entry that leads to the page. */
    private page(kind: number, entries: Entry[], flags = 0): Entry {
        const isLeaf = kind === LEAF;
        let end = PAGE_HEADER + entries.length * ELEMENT;
        const bytes = entries.reduce((sum, { key, value }) => sum + key.length + (isLeaf ? value.length : 0), end);
        const count = Math.ceil(bytes / this.pageSize);
        const page = this.blank(this.length, kind, count);
        page.writeUInt16LE(entries.length, 10);
        for (const [index, { key, value }] of entries.entries()) {
            const at = PAGE_HEADER + index * ELEMENT;
            const fields = isLeaf ? [flags, end - at, key.length, value.length] : [end - at, key.length];
            for (const [place, field] of fields.entries()) page.writeUInt32LE(field, at + 4 * place);
            end += key.copy(page, end);
            if (isLeaf) end += value.copy(page, end);
            else value.copy(page, at + 8);
        }
        this.unwritten.push(page);
        this.length += count;
        // These are copies, so that the page is not held until the tree is done.
        return { key: Buffer.from(entries[0]?.key ?? []), value: Buffer.from(page.subarray(0, 8)) };
    }

    private meta(id: number, root: Buffer): Buffer {
        const page = this.blank(id, META, 1);
        const meta = page.subarray(PAGE_HEADER);
        for (const [place, field] of [MAGIC, FORMAT, this.pageSize].entries()) meta.writeUInt32LE(field, 4 * place);
        root.copy(meta, 16);
        meta.writeBigUInt64LE(NO_FREELIST, 32);
        meta.writeBigUInt64LE(BigInt(this.length), 40);
        meta.writeBigUInt64LE(BigInt(id), 48);
        meta.writeBigUInt64LE(fnv1a(meta.subarray(0, 56)), 56);
        return page;
    }

    private blank(id: number, kind: number, pages: number): Buffer {
        const page = Buffer.alloc(pages * this.pageSize);
        page.writeBigUInt64LE(BigInt(id), 0);
        page.writeUInt16LE(kind, 8);
        page.writeUInt32LE(pages - 1, 12);
        return page;
    }

    private async flush(): Promise<void> {
        await this.file.appendFile(Buffer.concat(this.unwritten.splice(0)));
        this.written = this.length;
    }
}

/** bbolt panics when it rebalances a branch that has one child. */
function evenParts(all: Entry[]): Entry[][] {
    const count = Math.ceil(all.length / CHILDREN);
    const edge = (part: number): number => Math.floor((part * all.length) / count);
    return Array.from({ length: count }, (_, part) => all.slice(edge(part), edge(part + 1)));
}

const fnv1a = (bytes: Buffer): bigint =>
    bytes.reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n);
