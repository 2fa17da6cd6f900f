// Reads the present keys under one prefix straight from a database file, with no etcd.
import type { BoltFile } from "./bolt";
import { isDelete, keyValueIn, nameIn, type KeyValue } from "./records";

/** In order. It holds the keys' names, and one value at a time. */
export async function* keysInFile(file: BoltFile, prefix: Buffer): AsyncGenerator<KeyValue> {
    const start = prefix.toString("latin1");
    const lastChanges = new Map<string, string>();
    for await (const page of file.pagesOf("key")) {
        for (const entry of page) {
            const name = nameIn(entry);
            if (!name.startsWith(start)) continue;
            if (isDelete(entry)) lastChanges.delete(name);
            else lastChanges.set(name, entry.key.toString("latin1"));
        }
    }
    for (const name of [...lastChanges.keys()].sort()) {
        const entry = file.find("key", Buffer.from(lastChanges.get(name) ?? "", "latin1"));
        if (!entry) throw new Error("is damaged");
        yield keyValueIn(entry);
    }
}
