import { createWriteStream } from "node:fs";
import { access, constants, mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { ifPresent, sync } from "../base/files";
import type { Store } from "./store";

const DRAFT = /^\..+\.db\.partial$/;
/** A draft that has not grown for this long was left by a run that was killed. */
const ABANDONED_MS = 3600_000;

export class FolderStore implements Store {
    constructor(private readonly folder: string) {}

    async check(): Promise<void> {
        // A missing folder will be created, in the nearest one that exists.
        let nearest = this.folder;
        while (!(await ifPresent(stat(nearest)))) nearest = dirname(nearest);
        if (!(await stat(nearest)).isDirectory()) throw new Error(`${nearest} is not a folder`);
        await access(nearest, constants.W_OK);
    }

    async list(prefix: string): Promise<string[]> {
        await mkdir(this.folder, { recursive: true, mode: 0o700 });
        await access(this.folder, constants.W_OK);
        return (await readdir(this.folder)).filter((name) => name.startsWith(prefix));
    }

    async put(name: string, content: AsyncIterable<Buffer>): Promise<void> {
        for (const old of (await this.list(".")).filter((file) => DRAFT.test(file))) {
            const written = await stat(this.locationOf(old)).catch(() => undefined);
            if (written && Date.now() - written.mtimeMs > ABANDONED_MS) await this.delete(old);
        }
        const draft = this.locationOf(`.${name}.partial`);
        try {
            await pipeline(content, createWriteStream(draft, { mode: 0o600, flush: true, highWaterMark: 2 ** 22 }));
            await rename(draft, this.locationOf(name));
        } finally {
            await rm(draft, { force: true });
        }
        await sync(this.folder);
    }

    delete(name: string): Promise<void> {
        return rm(this.locationOf(name), { force: true });
    }

    locationOf(name: string): string {
        return join(this.folder, name);
    }
}
