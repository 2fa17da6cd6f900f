// A member's process is known by its command line, which names its own configuration file. No pid is stored, so a
// recycled one cannot be mistaken for it, and a member that someone started by hand is found as well.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { hasCode } from "../../base/errors";

export interface ProcessTable {
    /** The processes that run etcd on this file. The pid `likely` is checked first, to avoid a search. */
    find(configFile: string, likely?: number): Promise<number[]>;
    /** Whether the process may still hold its ports and files. */
    exists(pid: number): Promise<boolean>;
    /** Whether a signal such as SIGSTOP has stopped it. */
    isFrozen(pid: number): Promise<boolean>;
}

/** A proxy has no flag for a configuration file, so we pass its path with this flag, which the proxy never uses. */
export const PROXY_MARK = "--data-dir";

/** A keeper and the shell that restarts it both end their command lines with this flag and its file. */
export const KEEPER_MARK = "--keeper-kit";

function namesFile(command: string, separator: string, file: string): boolean {
    const endsWith = (...words: string[]): boolean => command.endsWith(words.join(separator));
    return endsWith("etcd", "--config-file", file) || endsWith(PROXY_MARK, file) || endsWith(KEEPER_MARK, file);
}

function readProc(pid: number, file: string): string {
    try {
        return readFileSync(`/proc/${pid}/${file}`, "utf8");
    } catch (error) {
        if (hasCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM")) return "";
        throw error;
    }
}

const commandOf = (pid: number): string => readProc(pid, "cmdline").slice(0, -1);

export class ProcFs implements ProcessTable {
    private nextListing: Promise<{ pid: number; command: string }[]> | undefined;

    async find(configFile: string, likely?: number): Promise<number[]> {
        if (likely !== undefined && namesFile(commandOf(likely), "\0", configFile)) return [likely];
        // Callers share a listing only if it is made after they have asked, so none sees a stale one.
        const all = await (this.nextListing ??= setImmediate().then(() => {
            this.nextListing = undefined;
            const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
            return pids.map((pid) => ({ pid, command: commandOf(pid) }));
        }));
        return all.filter(({ command }) => namesFile(command, "\0", configFile)).map(({ pid }) => pid);
    }

    exists(pid: number): Promise<boolean> {
        // The main thread becomes a zombie while the other threads are still exiting.
        const status = readProc(pid, "status");
        return Promise.resolve(status !== "" && !(/^State:\s+[ZX]/m.test(status) && /^Threads:\s+[01]$/m.test(status)));
    }

    isFrozen(pid: number): Promise<boolean> {
        return Promise.resolve(/^State:\s+T/m.test(readProc(pid, "status")));
    }
}

async function listWithPs(): Promise<{ pid: number; state: string; command: string }[]> {
    const { stdout } = await promisify(execFile)("ps", ["-axww", "-o", "pid=,stat=,command="], {
        // In the C locale, ps escapes letters beyond ASCII.
        env: { ...process.env, LC_ALL: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8" },
        maxBuffer: 64 << 20,
        timeout: 10_000,
    });
    return [...stdout.matchAll(/^\s*(\d+)\s+(\S+)\s+(.*)$/gm)].map(([, pid, state = "", command = ""]) => ({
        pid: Number(pid),
        state,
        command,
    }));
}

export const ps: ProcessTable = {
    async find(configFile) {
        const all = await listWithPs();
        return all.filter(({ command }) => namesFile(command, " ", configFile)).map(({ pid }) => pid);
    },
    async exists(pid) {
        return (await listWithPs()).some((entry) => entry.pid === pid && !entry.state.startsWith("Z"));
    },
    async isFrozen(pid) {
        return (await listWithPs()).some((entry) => entry.pid === pid && entry.state.startsWith("T"));
    },
};

export const processTable = (): ProcessTable => (process.platform === "linux" ? new ProcFs() : ps);

export function signalIfAlive(pid: number, signal: NodeJS.Signals): void {
    try {
        process.kill(pid, signal);
    } catch (error) {
        if (!hasCode(error, "ESRCH")) throw error;
    }
}
