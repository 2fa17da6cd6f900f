import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { expect, type TestContext } from "vitest";

export type Cleanup = Pick<TestContext, "onTestFinished">;

/** A folder that goes when the test ends, with every etcd that runs from it. */
export function scratchFolder({ onTestFinished }: Cleanup) {
    const folder = mkdtempSync(join(process.env.TEST_FOLDER!, "t-"));
    onTestFinished(async () => {
        // First, or it would start the members again.
        await until(
            "its keepers have ended",
            () => keeperPidsUnder(folder).map((pid) => signalIfAlive(pid, "SIGKILL")).length === 0,
        );
        await killEtcdUnder(folder);
        rmSync(folder, { recursive: true, force: true });
    });
    return folder;
}

/** Those that may still hold ports and files. */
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
    try {
        process.kill(pid, signal);
    } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
}

export async function until<Value>(
    what: string,
    look: () => Value | Promise<Value>,
    deadlineMs = 60_000,
    paceMs = 100,
) {
    const deadline = performance.now() + deadlineMs;
    for (;;) {
        const value = await look();
        if (value) return value;
        if (performance.now() > deadline) throw new Error(`Waited ${deadlineMs / 1000} s in vain until ${what}.`);
        await sleep(paceMs);
    }
}

/** Like `expect.poll`, which a helper cannot use in a concurrent test. */
export async function expectEventually<Value>(look: () => Promise<Value>, expected: Value, deadlineMs = 120_000) {
    const deadline = performance.now() + deadlineMs;
    let seen = await look();
    for (; !isDeepStrictEqual(seen, expected) && performance.now() < deadline; seen = await look()) await sleep(300);
    expect(seen).toEqual(expected);
}
