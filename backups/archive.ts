// One cluster's snapshots in a store, and how long they are kept.
import { messageOf } from "../etcd/errors";
import { openStore, type Backup } from "./store";

/** Why a snapshot was taken. It is the last word of the file's name. */
export type Occasion = "manual" | "scheduled" | "upgrade" | "restore" | "recovery" | "destroy";

const NAME = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)\d{3}Z-([a-z]+)\.db$/;

/** With a part of the token, so that a later cluster of the same name never deletes these. */
export const filePrefixOf = (slug: string, token: string): string => `${slug}-${token.slice(0, 8)}-`;

export class Archive {
    constructor(
        private readonly backup: Backup,
        private readonly prefix: string,
    ) {}

    /** Returns its location. Only then are older ones dropped, so the last good one always stays, as does the one `inUse`. */
    async save(
        occasion: Occasion,
        snapshot: AsyncIterable<Buffer>,
        warn: (line: string) => void,
        inUse?: string,
    ): Promise<string> {
        const store = await openStore(this.backup);
        const name = `${this.prefix}${new Date().toISOString().replace(/[-:.]/g, "")}-${occasion}.db`;
        await store.put(name, snapshot).catch((error: unknown) => {
            throw new Error(`${store.locationOf(name)} was not written: ${messageOf(error)}`);
        });
        try {
            // The newest by name is not this one if a clock was ahead.
            const others = occasion === "manual" ? [] : await this.list(occasion);
            for (const old of others
                .filter((other) => other.name !== name && store.locationOf(other.name) !== inUse)
                .slice(this.backup.keep - 1))
                await store.delete(old.name);
        } catch (error) {
            warn(`Older snapshots could not be deleted: ${messageOf(error)}.`);
        }
        return store.locationOf(name);
    }

    /** The newest first. */
    async list(occasion: Occasion): Promise<{ name: string; takenAt: number }[]> {
        const names = await (await openStore(this.backup)).list(this.prefix);
        return names
            .sort()
            .reverse()
            .flatMap((name) => {
                const rest = name.slice(this.prefix.length);
                if (NAME.exec(rest)?.[7] !== occasion) return [];
                return { name, takenAt: Date.parse(rest.replace(NAME, "$1-$2-$3T$4:$5:$6Z")) };
            });
    }
}
