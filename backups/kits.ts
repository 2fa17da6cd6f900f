// The copies of a cluster's kit in the store. Their names are a stored format.
import { messageOf } from "../base/errors";
import type { Backup } from "../spec/parts/backup";
import { encryptText } from "./encryption";
import { compactTime, digitsOf, namePrefixOf, type Origin } from "./names";
import { openStore } from "./open-store";

const NAME = /-([\da-f]{8})-(?:[^-]+\.[^-]+-[\da-f]+-)?(\d{8}T\d{9}Z)\.kit\.age$/;

/** Returns its location. Like snapshots, the newest `keep` stay. */
export async function saveKit(
    text: string,
    backup: Backup & { kitTo: string[] },
    origin: Origin,
    warn: (line: string) => void,
): Promise<string> {
    const store = await openStore(backup);
    const name = `${namePrefixOf(origin)}${compactTime(Date.now())}.kit.age`;
    await store.put(name, [Buffer.from(await encryptText(text, backup.kitTo))]);
    try {
        const timeOf = (other: string): string => NAME.exec(other)?.[2] ?? "";
        const older = (await store.list(""))
            .filter((other) => other !== name && NAME.exec(other)?.[1] === digitsOf(origin.token))
            .sort((a, b) => timeOf(b).localeCompare(timeOf(a)));
        for (const old of older.slice(backup.keep - 1)) await store.delete(old);
    } catch (error) {
        warn(`Older kits could not be deleted: ${messageOf(error)}.`);
    }
    return store.locationOf(name);
}

export async function kitLocationExists(backup: Backup, location: string): Promise<boolean> {
    const store = await openStore(backup);
    const names = await store.list(location.slice(location.lastIndexOf("/") + 1));
    return names.some((name) => store.locationOf(name) === location);
}
