import { createWriteStream } from "node:fs";
import { access, constants, mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { ifPresent, sync } from "../base/files";
import type { Store, StoredFile } from "./store";

const DRAFT = /^\..+\.(db|gz|age)\.partial$/;
const PAGE_FILES = 1000;
/** A draft that has not grown for this long was left by a run that was killed. */
const ABANDONED_MS = 3600_000;

export class FolderStore implements Store {
    private isSwept = false;

    constructor(private readonly folder: string) {}

    async check(): Promise<void> {
        // A missing folder will be created, in the nearest one that exists.
        let nearest = this.folder;
        while (!(await ifPresent(stat(nearest)))) nearest = dirname(nearest);
        if (!(await stat(nearest)).isDirectory()) throw new Error(`${nearest} is not a folder`);
        await access(nearest, constants.W_OK);
    }

    async list(prefix: string): Promise<string[]> {
        return ((await ifPresent(readdir(this.folder))) ?? []).filter((name) => name.startsWith(prefix));
    }

    async *scan(after: string): AsyncGenerator<StoredFile[]> {
        const names = ((await ifPresent(readdir(this.folder))) ?? []).filter((name) => name > after).sort();
        for (let start = 0; start < names.length; start += PAGE_FILES) {
            const files = names.slice(start, start + PAGE_FILES).map(async (name) => {
                const found = await ifPresent(stat(this.locationOf(name)));
                return found ? { name, stamp: `${found.size} ${found.ctimeMs}` } : [];
            });
            yield (await Promise.all(files)).flat();
        }
    }

    async put(name: string, content: AsyncIterable<Buffer> | Buffer[]): Promise<void> {
        await mkdir(this.folder, { recursive: true, mode: 0o700 });
        if (!this.isSwept) await this.sweep();
        const draft = this.locationOf(`.${name}.partial`);
        try {
            await pipeline(content, createWriteStream(draft, { mode: 0o600, flush: true, highWaterMark: 2 ** 22 }));
            await rename(draft, this.locationOf(name));
        } finally {
            await rm(draft, { force: true });
        }
        await sync(this.folder);
    }

    async open(name: string): Promise<AsyncIterable<Buffer>> {
        return (await open(this.locationOf(name))).createReadStream();
    }

    async delete(name: string): Promise<boolean> {
        await rm(this.locationOf(name), { force: true });
        return true;
    }

    within(folder: string): Store {
        return new FolderStore(this.locationOf(folder));
    }

    locationOf(name: string): string {
        return join(this.folder, name);
    }

    /** It is repeated only while a draft is left, since a folder of segments is long. */
    private async sweep(): Promise<void> {
        const drafts = (await this.list(".")).filter((file) => DRAFT.test(file));
        for (const old of drafts) {
            const written = await stat(this.locationOf(old)).catch(() => undefined);
            if (written && Date.now() - written.mtimeMs > ABANDONED_MS) await this.delete(old);
        }
        this.isSwept = drafts.length === 0;
    }
}
