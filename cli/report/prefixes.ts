// Finds the prefixes that take the most room. Reading every value could take longer than the outage, so it counts the
// keys of each prefix and measures a few of them.
import type { Admin } from "../../etcd/client/admin";
import { endOfPrefix } from "../../etcd/client/keyspace";
import { OWN_PREFIX } from "../../reconciler/stored/records";

const SAMPLES = 32;
/** Of the prefixes or loose keys under one prefix. Kubernetes has about a hundred. */
const MOST_CHILDREN = 300;
const SHOWN = 5;
const OWN = Buffer.from(OWN_PREFIX);
const SEPARATORS = [...Buffer.from("/:")];

export interface Prefix {
    prefix: string;
    keys: number;
    /** An estimate, of the keys and their present values. */
    bytes: number;
}

type Measured = Omit<Prefix, "prefix"> & { start: Buffer };

/** Goes two levels deep, where a level has few enough prefixes. It names no whole key, and leaves out the package's own. */
export async function largestPrefixes(admin: Admin): Promise<{ keys: number; largest: Prefix[] }> {
    const largestOf = (all: Measured[]): Measured[] => all.toSorted((a, b) => b.bytes - a.bytes).slice(0, SHOWN);
    const root = Buffer.alloc(0);
    const found: Measured[] = [];
    for (const parent of largestOf(
        (await childrenOf(admin, root)).children.filter(({ start }) => !start.equals(OWN)),
    )) {
        const { children, isWhole } = await childrenOf(admin, parent.start);
        const inChildren = children.reduce((sum, { keys }) => sum + keys, 0);
        found.push(...(isWhole && inChildren > parent.keys / 2 ? children : [parent]));
    }
    // A key may hold any bytes, such as ones that a terminal would obey.
    const shown = (start: Buffer): string => start.toString().replace(/\p{C}/gu, "?");
    return {
        keys: await countUsersKeys(admin),
        largest: largestOf(found).map(({ start, keys, bytes }) => ({ prefix: shown(start), keys, bytes })),
    };
}

export async function countUsersKeys(admin: Admin): Promise<number> {
    const countUnder = async (prefix: Buffer): Promise<number> =>
        (await admin.keys.sample(prefix, endOfPrefix(prefix), 1)).count;
    return (await countUnder(Buffer.alloc(0))) - (await countUnder(OWN));
}

async function childrenOf(admin: Admin, parent: Buffer): Promise<{ children: Measured[]; isWhole: boolean }> {
    const children: Measured[] = [];
    let from = parent;
    for (let steps = 0; steps < MOST_CHILDREN; steps++) {
        const [first] = (await admin.keys.sample(from, endOfPrefix(parent), 1)).entries;
        if (!first) return { children, isWhole: true };
        const cut = first.key.findIndex((byte, index) => index > parent.length && SEPARATORS.includes(byte));
        const start = first.key.subarray(0, cut + 1);
        from = cut < 0 ? Buffer.concat([first.key, Buffer.alloc(1)]) : endOfPrefix(start);
        if (cut < 0) continue;
        const { count, entries } = await admin.keys.sample(start, from, SAMPLES);
        const mean = entries.reduce((sum, { bytes }) => sum + bytes, 0) / Math.max(1, entries.length);
        children.push({ start, keys: count, bytes: Math.round(mean * count) });
    }
    return { children, isWhole: false };
}
