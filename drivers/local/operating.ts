// What an operator's commands do on a local node.
import { once } from "node:events";
import { chmod, copyFile, lstat, rename } from "node:fs/promises";
import { spawnGroup } from "../../base/children";
import { ifPresent, sync } from "../../base/files";
import type { LogRequest, MachineCommand } from "../driver";

export function streamLog(file: string, { lines, follow, onText }: LogRequest): Promise<void> {
    return runToEnd("tail", ["-n", String(lines), ...(follow ? ["-F"] : []), file], {}, onText);
}

export function execute(member: string, { line, deadlineMs, onText }: MachineCommand): Promise<void> {
    return runToEnd("/bin/sh", ["-c", line], { ETCD_MEMBER: member }, onText, deadlineMs);
}

/** Puts a copy of the file that a link leads to in the link's place. A process that runs from it is not disturbed. */
export async function unlinkProgram(link: string): Promise<void> {
    if (!(await ifPresent(lstat(link)))?.isSymbolicLink()) return;
    const draft = `${link}.new`;
    await copyFile(link, draft);
    await chmod(draft, 0o755);
    await sync(draft);
    await rename(draft, link);
}

async function runToEnd(
    program: string,
    args: string[],
    variables: Record<string, string>,
    onText: (text: string) => void,
    deadlineMs?: number,
): Promise<void> {
    const { child, end } = spawnGroup(program, args, { ...process.env, ...variables });
    child.stdin.end();
    for (const output of [child.stdout, child.stderr]) output.setEncoding("utf8").on("data", onText);
    const signal = deadlineMs === undefined ? undefined : AbortSignal.timeout(deadlineMs);
    try {
        const [code, cause] = (await once(child, "close", { signal })) as [number | null, string | null];
        if (code !== 0) throw new Error(`it ended with ${cause ?? `code ${String(code)}`}`);
    } catch (error) {
        throw signal?.aborted ? new Error(`after ${Number(deadlineMs) / 1000} s, it still ran`) : error;
    } finally {
        end();
    }
}
