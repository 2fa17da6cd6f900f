// The files that the user asks the command to write.
import { access, constants, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { messageOf } from "../base/errors";
import { ifPresent } from "../base/files";
import { misuse } from "./exit";
import type { Terminal } from "./terminal";

/** Comes before the work that fills the files. It asks before any is replaced. */
export async function requireWritable(paths: string[], terminal: Terminal): Promise<void> {
    const present: string[] = [];
    for (const path of paths) {
        try {
            await access(dirname(resolve(path)), constants.W_OK);
            const found = await ifPresent(stat(path));
            if (found && !found.isFile()) throw new Error("it is not a plain file");
            if (found) present.push(path);
        } catch (error) {
            throw misuse(`Cannot write ${path}: ${messageOf(error)}. Pass a file in a folder that you can write to.`);
        }
    }
    if (present.length > 0) await terminal.confirm(`This replaces ${present.join(", ")}.`);
}
