// A local node's claim is the name of an empty file, because a name takes no new block on a full disk.
import { readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent } from "../../base/files";
import { exclusively } from "./mutex";

const PREFIX = "claim-";

/** `files` are the names in the node's folder. */
export function readClaim(files: string[]): string | undefined {
    const file = files.find((name) => name.startsWith(PREFIX));
    return file && Buffer.from(file.slice(PREFIX.length), "base64url").toString();
}

export function swapClaim(folder: string, expected: string | undefined, next: string | undefined): Promise<boolean> {
    const pathOf = (claim: string): string => join(folder, PREFIX + Buffer.from(claim).toString("base64url"));
    return exclusively(folder, async () => {
        const present = readClaim((await ifPresent(readdir(folder))) ?? []);
        if (present === next || present !== expected) return present === next;
        if (present !== undefined && next !== undefined) await rename(pathOf(present), pathOf(next));
        else if (present !== undefined) await rm(pathOf(present));
        else if (next !== undefined) await writeFile(pathOf(next), "", { mode: 0o600 });
        return true;
    });
}
