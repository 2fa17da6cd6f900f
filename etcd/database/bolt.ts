// Reads a bbolt file, which is how etcd keeps its database: named buckets, each a B+ tree of pages.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";

export const HASH_BYTES = 32;
export const MAGIC = 0xed0cdaed;
export const [PAGE_HEADER, ELEMENT, BUCKET_HEADER] = [16, 16, 16];
export const [BRANCH, LEAF] = [1, 2];
/** Far above the depth of any real tree. A damaged one may have a cycle. */
const MAX_DEPTH = 32;
/** A walk lets timers run after this many pages, since one of them renews the cluster's lock. */
const PAGES_AT_ONCE = 256;

/** How much of a file `beginsAsDatabase` needs. */
export const HEAD_BYTES = PAGE_HEADER + 4;

export const beginsAsDatabase = (head: Buffer): boolean =>
    head.length >= HEAD_BYTES && head.readUInt32LE(PAGE_HEADER) === MAGIC;

export interface Entry {
    key: Buffer;
    /** In a branch, the id of the child page. */
    value: Buffer;
}

class Damaged extends Error {}

/** Throws unless the file is a whole bbolt file. The message is worded to follow the file's name. */
export async function readingBolt<Result>(path: string, use: (file: BoltFile) => Promise<Result>): Promise<Result> {
    const descriptor = openSync(path, "r");
    try {
        return await use(new BoltFile(descriptor));
    } catch (error) {
        if (error instanceof RangeError || error instanceof SyntaxError || error instanceof Damaged)
            throw new Error("is damaged");
        throw error;
    } finally {
        closeSync(descriptor);
    }
}

export class BoltFile {
    readonly size: number;
    readonly pageSize: number;
    private readonly root: Buffer;

    constructor(private readonly descriptor: number) {
        const size = (this.size = fstatSync(descriptor).size);
        if (size === 0) throw new Error("is empty");
        const first = size < 80 ? undefined : this.read(PAGE_HEADER, 64);
        if (first?.readUInt32LE(0) !== MAGIC) throw new Error("is not an etcd snapshot");
        this.pageSize = first.readUInt32LE(8);
        if (size < 2 * this.pageSize) throw new Error(`is cut short, at ${size} bytes`);
        // bbolt has two meta pages. The one with the later transaction is current.
        const second = this.read(this.pageSize + PAGE_HEADER, 64);
        const meta = second.readBigUInt64LE(48) > first.readBigUInt64LE(48) ? second : first;
        const used = Number(meta.readBigUInt64LE(40)) * this.pageSize;
        if (size < used || ![0, HASH_BYTES].includes(size % 512))
            throw new Error(`is cut short, at ${size} bytes${size < used ? ` of ${used}` : ""}`);
        this.root = meta.subarray(16, 16 + BUCKET_HEADER);
    }

    /** In their order. */
    bucketNames(): string[] {
        return [...this.leavesUnder(this.topOf(this.root))].flat().map(({ key }) => key.toString());
    }

    /** Finds the entry with that key, or the bucket's last entry if no key is passed. */
    find(bucket: string, key?: string | Buffer): Entry | undefined {
        const found = this.bucketCalled(bucket);
        return found && this.search(found, key === undefined ? undefined : Buffer.from(key));
    }

    /** The bucket's entries in their order, a page at a time. */
    async *pagesOf(bucket: string): AsyncGenerator<Entry[]> {
        const found = this.bucketCalled(bucket);
        let count = 0;
        for (const entries of found ? this.leavesUnder(this.topOf(found)) : []) {
            yield entries;
            if (++count % PAGES_AT_ONCE === 0) await setImmediate();
        }
    }

    allIn(bucket: string): Entry[] {
        const found = this.bucketCalled(bucket);
        return found ? [...this.leavesUnder(this.topOf(found))].flat() : [];
    }

    private bucketCalled(name: string): Buffer | undefined {
        return this.search(this.root, Buffer.from(name))?.value;
    }

    private search(bucket: Buffer, key: Buffer | undefined): Entry | undefined {
        let page = this.topOf(bucket);
        for (let depth = 0; page.readUInt16LE(8) !== LEAF; depth++) {
            if (page.readUInt16LE(8) !== BRANCH || depth > MAX_DEPTH) throw new Damaged();
            const child = entriesOf(page).findLast((entry) => key === undefined || entry.key.compare(key) <= 0);
            if (!child) return undefined;
            page = this.pageAt(child.value);
        }
        return entriesOf(page).findLast((entry) => key === undefined || entry.key.equals(key));
    }

    private *leavesUnder(page: Buffer, depth = 0): Generator<Entry[]> {
        if (page.readUInt16LE(8) === LEAF) yield entriesOf(page);
        else if (page.readUInt16LE(8) !== BRANCH || depth > MAX_DEPTH) throw new Damaged();
        else for (const { value } of entriesOf(page)) yield* this.leavesUnder(this.pageAt(value), depth + 1);
    }

    /** A small bucket has its only page inline. */
    private topOf(bucket: Buffer): Buffer {
        return bucket.readBigUInt64LE(0) === 0n ? bucket.subarray(BUCKET_HEADER) : this.pageAt(bucket);
    }

    private pageAt(id: Buffer): Buffer {
        const position = Number(id.readBigUInt64LE(0)) * this.pageSize;
        const page = this.read(position, this.pageSize);
        const overflow = page.readUInt32LE(12);
        return overflow === 0 ? page : this.read(position, (1 + overflow) * this.pageSize);
    }

    private read(position: number, length: number): Buffer {
        if (position + length > this.size) throw new Damaged();
        const bytes = Buffer.allocUnsafeSlow(length);
        if (readSync(this.descriptor, bytes, 0, length, position) < length) throw new Damaged();
        return bytes;
    }
}

function entriesOf(page: Buffer): Entry[] {
    const isLeaf = page.readUInt16LE(8) === LEAF;
    return Array.from({ length: page.readUInt16LE(10) }, (_, index) => {
        const at = PAGE_HEADER + index * ELEMENT;
        const start = at + page.readUInt32LE(at + (isLeaf ? 4 : 0));
        const end = start + page.readUInt32LE(at + (isLeaf ? 8 : 4));
        const value = isLeaf ? page.subarray(end, end + page.readUInt32LE(at + 12)) : page.subarray(at + 8, at + 16);
        return { key: page.subarray(start, end), value };
    });
}

/** A database is a multiple of 512 bytes long, so 32 more bytes are a snapshot's SHA-256. */
export const endsInHash = (size: number): boolean => size % 512 === HASH_BYTES;
