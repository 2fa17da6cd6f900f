// Where one run keeps a database in plain text while it works on it.
import { spawn, type ChildProcess } from "node:child_process";
import { mkdir, mkdtemp, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder } from "../../etcd/releases/download";

const PREFIX = ".work-";
/** Longer than any run. A folder so old was left by a power cut. */
const ABANDONED_MS = 24 * 3600_000;
/** A script that deletes the folder once its stdin closes, which happens however this process ends. */
const REAPER = 'read _; rm -rf -- "$0"';

export class WorkFolder {
    private made: { path: string; reaper: ChildProcess } | undefined;

    /** Returns a new, empty folder that no other run uses, and deletes the previous one. */
    async renew(): Promise<string> {
        await this.remove();
        await mkdir(cacheFolder(), { recursive: true });
        await removeAbandoned();
        const path = await mkdtemp(join(cacheFolder(), PREFIX));
        // The reaper gets its own process group, so that a signal to ours does not end it too.
        const reaper = spawn("/bin/sh", ["-c", REAPER, path], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
        this.made = { path, reaper: reaper.on("error", () => undefined) };
        return path;
    }

    async remove(): Promise<void> {
        const { made } = this;
        this.made = undefined;
        if (made) await rm(made.path, { recursive: true, force: true }).finally(() => made.reaper.stdin?.destroy());
    }
}

async function removeAbandoned(): Promise<void> {
    for (const name of (await readdir(cacheFolder())).filter((entry) => entry.startsWith(PREFIX))) {
        const path = join(cacheFolder(), name);
        const found = await stat(path).catch(() => undefined);
        if (found && Date.now() - found.mtimeMs > ABANDONED_MS) await rm(path, { recursive: true, force: true });
    }
}
