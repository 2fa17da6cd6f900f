// Reads a few facts from an etcd database file. `etcdutl snapshot status` would read all of it, and lacks the raft index.
import { open, type FileHandle } from "node:fs/promises";

export interface DatabaseFacts {
    revision: bigint;
    /** The last raft entry that was applied to it. */
    appliedIndex: number;
    /** The minor version of etcd whose storage format it has, such as 6. */
    minor: number | undefined;
    /** A snapshot ends in its SHA-256, and a file that was copied from a data folder does not. */
    hasHash: boolean;
    auth: { isEnabled: boolean; users: string[]; roles: string[] };
    members: { name?: string; peerURLs?: string[] }[];
}

export const HASH_BYTES = 32;
const MAGIC = 0xed0cdaed;
const [PAGE_HEADER, ELEMENT, BUCKET_HEADER] = [16, 16, 16];
const [BRANCH, LEAF] = [1, 2];
/** Far above the depth of any real tree. A damaged one may have a cycle. */
const MAX_DEPTH = 32;

class Damaged extends Error {}

/** How much of a file `beginsAsDatabase` needs. */
export const HEAD_BYTES = PAGE_HEADER + 4;

export const beginsAsDatabase = (head: Buffer): boolean =>
    head.length >= HEAD_BYTES && head.readUInt32LE(PAGE_HEADER) === MAGIC;

/** Throws unless the file is a complete etcd database. The message is worded to follow the file's name. */
export async function readDatabaseFacts(path: string): Promise<DatabaseFacts> {
    const file = await open(path);
    try {
        return await factsOf(file, (await file.stat()).size);
    } catch (error) {
        if (error instanceof RangeError || error instanceof SyntaxError || error instanceof Damaged)
            throw new Error("is damaged");
        throw error;
    } finally {
        await file.close();
    }
}

async function factsOf(file: FileHandle, size: number): Promise<DatabaseFacts> {
    const read = async (position: number, length: number): Promise<Buffer> => {
        if (position + length > size) throw new Damaged();
        return (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
    };
    if (size === 0) throw new Error("is empty");
    const first = size < 80 ? undefined : await read(PAGE_HEADER, 64);
    if (first?.readUInt32LE(0) !== MAGIC) throw new Error("is not an etcd snapshot");
    const pageSize = first.readUInt32LE(8);
    if (size < 2 * pageSize) throw new Error(`is cut short, at ${size} bytes`);
    // bbolt has two meta pages. The one with the later transaction is current.
    const second = await read(pageSize + PAGE_HEADER, 64);
    const meta = second.readBigUInt64LE(48) > first.readBigUInt64LE(48) ? second : first;
    const used = Number(meta.readBigUInt64LE(40)) * pageSize;
    if (size < used || ![0, HASH_BYTES].includes(size % 512)) {
        throw new Error(`is cut short, at ${size} bytes${size < used ? ` of ${used}` : ""}`);
    }

    const pageAt = async (id: bigint): Promise<Buffer> => {
        const overflow = (await read(Number(id) * pageSize, PAGE_HEADER)).readUInt32LE(12);
        return read(Number(id) * pageSize, (1 + overflow) * pageSize);
    };
    const topOf = async (bucket: Buffer): Promise<Buffer> =>
        bucket.readBigUInt64LE(0) === 0n ? bucket.subarray(BUCKET_HEADER) : pageAt(bucket.readBigUInt64LE(0));
    const entriesUnder = async (page: Buffer, depth = 0): Promise<Entry[]> => {
        if (page.readUInt16LE(8) === LEAF) return entriesOf(page);
        if (page.readUInt16LE(8) !== BRANCH || depth > MAX_DEPTH) throw new Damaged();
        const all: Entry[] = [];
        for (const { value } of entriesOf(page))
            all.push(...(await entriesUnder(await pageAt(value.readBigUInt64LE(0)), depth + 1)));
        return all;
    };
    /** Finds the entry with that key, or the last entry if no key is passed. */
    const find = async (bucket: Buffer | undefined, key?: string): Promise<Entry | undefined> => {
        if (!bucket) return undefined;
        let page = await topOf(bucket);
        for (let depth = 0; page.readUInt16LE(8) !== LEAF; depth++) {
            const children = entriesOf(page);
            const child = children.findLast((entry) => key === undefined || entry.key.compare(Buffer.from(key)) <= 0);
            if (page.readUInt16LE(8) !== BRANCH || depth > MAX_DEPTH) throw new Damaged();
            if (!child) return undefined;
            page = await pageAt(child.value.readBigUInt64LE(0));
        }
        return entriesOf(page).findLast((entry) => key === undefined || entry.key.toString() === key);
    };
    const bucket = async (name: string): Promise<Buffer | undefined> => (await find(meta.subarray(16), name))?.value;
    const allIn = async (name: string): Promise<Entry[]> => {
        const found = await bucket(name);
        return found ? entriesUnder(await topOf(found)) : [];
    };
    const keysIn = async (name: string): Promise<string[]> => (await allIn(name)).map(({ key }) => key.toString());

    const [keys, notes] = [await bucket("key"), await bucket("meta")];
    if (!keys || !notes) throw new Error("is a database of something other than etcd");
    const version = (await find(notes, "storageVersion")) ?? (await find(await bucket("cluster"), "clusterVersion"));
    return {
        revision: (await find(keys))?.key.readBigUInt64BE(0) ?? 0n,
        appliedIndex: Number((await find(notes, "consistent_index"))?.value.readBigUInt64BE(0) ?? 0n),
        minor: version && Number(version.value.toString().split(".")[1]),
        hasHash: size % 512 === HASH_BYTES,
        auth: {
            isEnabled: (await find(await bucket("auth"), "authEnabled"))?.value[0] === 1,
            users: await keysIn("authUsers"),
            roles: await keysIn("authRoles"),
        },
        members: (await allIn("members")).map(
            ({ value }) => JSON.parse(value.toString()) as DatabaseFacts["members"][0],
        ),
    };
}

interface Entry {
    key: Buffer;
    /** In a branch, the id of the child page. */
    value: Buffer;
}

function entriesOf(page: Buffer): Entry[] {
    return Array.from({ length: page.readUInt16LE(10) }, (_, index) => {
        const element = page.subarray(PAGE_HEADER + index * ELEMENT);
        const isLeaf = page.readUInt16LE(8) === LEAF;
        const start = element.readUInt32LE(isLeaf ? 4 : 0);
        const end = start + element.readUInt32LE(isLeaf ? 8 : 4);
        const value = isLeaf ? element.subarray(end, end + element.readUInt32LE(12)) : element.subarray(8, 16);
        return { key: element.subarray(start, end), value };
    });
}
