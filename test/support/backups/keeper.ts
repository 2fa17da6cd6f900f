import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Etcd3 } from "etcd3";
import { keysIn } from "../../../backups/encryption";
import type { Command } from "../command";
import { until } from "../system/waiting";

/** The file is laid out as `age-keygen` writes it. */
export async function ageKey(folder: string) {
    const { generateIdentity, identityToRecipient } = await import("age-encryption");
    const identity = await generateIdentity();
    const [recipient, file] = [
        await identityToRecipient(identity),
        join(mkdtempSync(join(folder, "key-")), "backup.key"),
    ];
    writeFileSync(file, `# public key: ${recipient}\n${identity}\n`);
    return { recipient, file, keys: keysIn(readFileSync(file)) };
}

export const revisionOf = async (etcd: Etcd3) => Number((await etcd.get("k").exec()).header.revision);

/** Returns a time after the last write, once the store has it. */
export async function savedMoment(command: Command) {
    const reach = async () => Date.parse((await command.json("snapshot", "list")).stretches[0]?.to.time);
    const now = Date.now();
    await until("the store has caught up", async () => (await reach()) > now, 60_000, 500);
    return new Date(await reach()).toISOString();
}
