// A lock between processes. The kernel holds it, so it needs no disk space and is freed if its process is killed.
// Lock-file libraries need disk space, and guess from a file's age whether its owner is dead.
import { once } from "node:events";
import { constants, open } from "node:fs/promises";
import { createServer } from "node:net";
import { hash } from "node:crypto";
import { hasCode } from "../../base/errors";
import { until } from "../../base/until";

const WAIT_MS = 45_000;
const POLL_MS = 2;
/** The maximum length of a socket's name. Only some versions of Node.js pad a shorter name, so we always do. */
const NAME_BYTES = 108;
/** macOS's flag that opens a file and takes its flock. */
const O_EXLOCK = 0x20;

type Unlock = () => Promise<unknown>;

export async function exclusively<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
    const tryLock = process.platform === "linux" ? bindName : lockFolder;
    let unlock: Unlock | undefined;
    if (!(await until(async () => (unlock = await tryLock(folder)) !== undefined, WAIT_MS, POLL_MS)))
        throw new Error(`another run has been writing to ${folder} for ${WAIT_MS / 1000} s. End that run`);
    try {
        return await work();
    } finally {
        await unlock?.();
    }
}

/** One socket at a time can have a name in Linux's abstract namespace. */
async function bindName(folder: string): Promise<Unlock | undefined> {
    const server = createServer((socket) => socket.destroy());
    const name = `\0pulumi-etcd-cluster/${hash("sha256", folder)}`;
    try {
        await once(server.listen(name.padEnd(NAME_BYTES, "-")), "listening");
        return () => once(server.close(), "close");
    } catch (error) {
        if (hasCode(error, "EADDRINUSE")) return undefined;
        throw error;
    }
}

async function lockFolder(folder: string): Promise<Unlock | undefined> {
    try {
        const handle = await open(folder, constants.O_RDONLY | constants.O_NONBLOCK | O_EXLOCK);
        return () => handle.close();
    } catch (error) {
        if (hasCode(error, "EAGAIN")) return undefined;
        // With no folder, there is nothing in it to guard.
        if (hasCode(error, "ENOENT")) return () => Promise.resolve();
        throw error;
    }
}
