import { readdirSync, readFileSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { signalIfAlive as signalUnchecked } from "../../../drivers/local/processes";
import { until } from "./waiting";

/** Every process on this machine, except those that have fully exited. */
export function processes() {
    if (process.platform === "linux")
        return readdirSync("/proc").map(Number).filter(Number.isInteger).flatMap(fromProc);
    const table = execFileSync("ps", ["-axww", "-o", "pid=,stat=,command="], {
        encoding: "utf8",
        env: { ...process.env, LC_ALL: "en_US.UTF-8" },
    });
    return [...table.matchAll(/^\s*(\d+)\s+[^Z\s]\S*\s+(.*)$/gm)].map(([, pid, command]) => ({ pid: +pid, command }));
}

function fromProc(pid: number) {
    try {
        const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
        const hasEnded =
            !command && /^State:\s+[ZX][^]*^Threads:\s+[01]$/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
        return hasEnded ? [] : [{ pid, command }];
    } catch (error) {
        if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code!)) return [];
        throw error;
    }
}

export function etcdPidsUnder(folder: string) {
    return processes()
        .filter(({ command }) => command.includes(`etcd --config-file ${folder}/`))
        .map(({ pid }) => pid);
}

export function proxyPidsUnder(folder: string) {
    return processes()
        .filter(({ command }) => command.includes(" grpc-proxy start ") && command.includes(`--data-dir ${folder}/`))
        .map(({ pid }) => pid);
}

/** The keeper's own process, and the shell that starts it. */
export function keeperPidsUnder(folder: string) {
    return processes()
        .filter(({ command }) => command.includes(`--keeper-kit ${folder}/`))
        .map(({ pid }) => pid);
}

export async function killEtcdUnder(folder: string, signal: NodeJS.Signals = "SIGKILL") {
    const pids = [...etcdPidsUnder(folder), ...proxyPidsUnder(folder)];
    for (const pid of pids) signalIfAlive(pid, signal);
    await until(`etcd under ${folder} has ended`, () => !processes().some(({ pid }) => pids.includes(pid)));
}

export function signalIfAlive(pid: number, signal: NodeJS.Signals) {
    // 0 and below would signal whole groups.
    if (!(pid > 1)) throw new Error(`${pid} is not the id of a process that this test started.`);
    signalUnchecked(pid, signal);
}
