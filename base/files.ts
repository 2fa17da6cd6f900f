import { randomBytes } from "node:crypto";
import { cp, open, readdir, realpath, rename, rm, stat, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "./errors";

/** Undefined if the file does not exist. Any other failure is thrown, since it does not prove the file absent. */
export async function ifPresent<Result>(reading: Promise<Result>): Promise<Result | undefined> {
    try {
        return await reading;
    } catch (error) {
        if (hasCode(error, "ENOENT")) return undefined;
        throw error;
    }
}

/**
 * After a kill or a power cut, the file holds all of the old content or all of the new. write-file-atomic cannot promise
 * that: it ignores a short write, so on a full disk it would put a truncated file in place.
 */
export async function replaceFile(path: string, content: string | Uint8Array): Promise<void> {
    await replace(path, (temporary) => writeFile(temporary, content, { mode: 0o600, flush: true }));
    await sync(dirname(path));
}

/** Across file systems it copies, and leaves `from` in place. Anything already at `to` is deleted. */
export async function moveFolder(from: string, to: string): Promise<void> {
    const draft = `${to}.draft`;
    for (const old of [to, draft]) await rm(old, { recursive: true, force: true });
    try {
        await rename(from, to);
    } catch (error) {
        if (!hasCode(error, "EXDEV")) throw error;
        try {
            await cp(from, draft, { recursive: true });
            for (const file of ["", ...(await readdir(draft, { recursive: true }))]) await sync(join(draft, file));
            await rename(draft, to);
        } finally {
            await rm(draft, { recursive: true, force: true });
        }
    }
    await sync(dirname(to));
}

/** The mount point of the file system that holds the path, or would hold it once created. */
export async function mountPointOf(path: string): Promise<string> {
    const real = await ifPresent(realpath(path));
    if (real === undefined) return mountPointOf(dirname(path));
    const parent = dirname(real);
    return parent === real || (await stat(parent)).dev !== (await stat(real)).dev ? real : mountPointOf(parent);
}

export async function sync(path: string): Promise<void> {
    const file = await open(path);
    await file.sync().finally(() => file.close());
}

export function replaceLink(path: string, target: string): Promise<void> {
    return replace(path, (temporary) => symlink(target, temporary));
}

async function replace(path: string, create: (temporary: string) => Promise<void>): Promise<void> {
    const temporary = `${path}.${randomBytes(4).toString("hex")}.new`;
    try {
        await create(temporary);
        await rename(temporary, path);
    } catch (error) {
        await rm(temporary, { force: true });
        throw error;
    }
}

export async function readTail(path: string, bytes: number): Promise<string> {
    const file = await open(path);
    try {
        const start = Math.max(0, (await file.stat()).size - bytes);
        const { buffer, bytesRead } = await file.read(Buffer.alloc(bytes), 0, bytes, start);
        const text = buffer.toString("utf8", 0, bytesRead);
        return start === 0 ? text : text.slice(text.indexOf("\n") + 1);
    } finally {
        await file.close();
    }
}
