// One cluster's snapshots in a store, and the changes that build on them.
import { messageOf } from "../base/errors";
import type { Backup } from "../spec/parts/backup";
import { ChangeLog } from "./changes/change-log";
import { ENCRYPTED, encrypted } from "./encryption";
import { digitsOf, newName, parseName, type Occasion, type Origin, type SnapshotName } from "./names";
import { openStore } from "./open-store";
import { retentionOf } from "./retention";
import type { Store } from "./store";
import { namesIn } from "./listing";

export interface SaveOptions {
    /** Takes the line that says that older snapshots could not be deleted, and the error behind it. */
    warn: (line: string, error: unknown) => void;
    /** The location of a snapshot that must not be pruned. */
    inUse?: string;
    note?: string;
    /** About how large the snapshot is. */
    bytes?: number;
}

export class Archive {
    private opening: Promise<Store> | undefined;

    constructor(
        private readonly backup: Backup,
        private readonly origin: Origin,
    ) {}

    /** Returns the snapshot's location. Older ones are pruned only after it is written, so a good one always remains. */
    async save(occasion: Occasion, snapshot: AsyncIterable<Buffer>, options: SaveOptions): Promise<string> {
        const location = await this.write(occasion, snapshot, options);
        await this.prune(location, options);
        return location;
    }

    async write(
        occasion: Occasion,
        snapshot: AsyncIterable<Buffer>,
        { note, bytes }: Pick<SaveOptions, "note" | "bytes">,
    ): Promise<string> {
        const [store, { encryptTo }] = [await this.store(), this.backup];
        const name = newName(this.origin, occasion, note) + (encryptTo ? ENCRYPTED : "");
        await store.put(name, encryptTo ? encrypted(snapshot, encryptTo) : snapshot, bytes).catch((error: unknown) => {
            throw new Error(`${store.locationOf(name)} was not written: ${messageOf(error)}`);
        });
        return store.locationOf(name);
    }

    /** Deletes what is no longer wanted, of the kind of the snapshot that has just been written. */
    async prune(written: string, { inUse, warn }: Pick<SaveOptions, "inUse" | "warn">): Promise<void> {
        const { name, occasion } = parseName(written) ?? {};
        if (occasion === "manual") return;
        try {
            const store = await this.store();
            const all = await this.list(occasion as Occasion);
            const prunable = all.filter((other) => store.locationOf(other.name) !== inUse);
            // If a clock was ahead, an older snapshot's name sorts as newer. The one just saved must still come first.
            const newestFirst = prunable.toSorted((a, b) => Number(b.name === name) - Number(a.name === name));
            const { counted, surplus } = retentionOf(newestFirst, this.backup);
            const needed = await this.pruneChanges(all, counted);
            for (const old of surplus) if (!needed.includes(old)) await store.delete(old.name);
        } catch (error) {
            warn(`Older snapshots could not be deleted: ${messageOf(error)}.`, error);
        }
    }

    /** The newest first. */
    async list(occasion: Occasion): Promise<SnapshotName[]> {
        const { token, clusterId } = this.origin;
        const all = await namesIn(await this.store(), occasion);
        const own = all.filter((name) => name.tokenDigits === digitsOf(token));
        if (occasion !== "scheduled") return own;
        // After a recovery, the old cluster's timers may still run. Their snapshots must not be taken for ours.
        return [...own.filter((name) => name.clusterId === clusterId), ...own.filter((name) => !name.clusterId)];
    }

    async changes(): Promise<ChangeLog> {
        return new ChangeLog(await this.store(), { ...this.origin, tokenDigits: digitsOf(this.origin.token) });
    }

    /**
     * Deletes old segments before their base snapshots are deleted. Returns the snapshots that the remaining segments
     * need.
     */
    private async pruneChanges(all: SnapshotName[], counted: SnapshotName[]): Promise<SnapshotName[]> {
        const lowOf = ({ revisions }: SnapshotName): number => revisions?.low ?? Infinity;
        const bases = all.filter(({ revisions }) => revisions).sort((a, b) => lowOf(a) - lowOf(b));
        if (bases.every((base) => counted.includes(base))) return [];
        const locked = await (await this.changes()).deleteBefore(Math.min(...counted.map(lowOf)));
        if (locked === undefined) return [];
        return bases.slice(
            Math.max(
                0,
                bases.findLastIndex((base) => lowOf(base) <= locked),
            ),
        );
    }

    private store(): Promise<Store> {
        return (this.opening ??= openStore(this.backup));
    }
}
