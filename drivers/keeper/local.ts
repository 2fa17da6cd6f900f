// A keeper on this machine: a folder, and a detached shell that starts the keeper again whenever it ends.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, open, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent, replaceFile } from "../../base/files";
import { until } from "../../base/until";
import { cacheFolder } from "../../etcd/releases/download";
import { KEEPER_MARK, processTable, signalIfAlive } from "../local/processes";
import { kitOf, logOf } from "./local-files";
import { bundle, nodeFlagsOf } from "./program";

const STOP_MS = 15_000;
const POLL_MS = 50;
/**
 * `$0` is the kit. Without it, as when someone has deleted the folder, there is nothing to start again. The shell's
 * stderr is dropped, so its "Killed" stays out of the JSON log.
 */
const SUPERVISOR = 'exec 2>/dev/null; while [ -e "$0" ]; do (exec "$@" 2>&1); sleep 1; done';

export async function installLocal(folder: string, kit: string, backsUp: boolean): Promise<void> {
    await stop(folder);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const [program, kitFile] = [join(folder, "keeper.cjs"), kitOf(folder)];
    await replaceFile(program, bundle("local"));
    await replaceFile(kitFile, kit);
    const log = await open(logOf(folder), "a", 0o600);
    const { PATH, TZ, PULUMI_ETCD_MIRROR } = process.env;
    const trust = backsUp && { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS };
    const command = [process.execPath, ...nodeFlagsOf(backsUp), program, KEEPER_MARK, kitFile];
    const child = spawn("/bin/sh", ["-c", SUPERVISOR, kitFile, ...command], {
        cwd: "/",
        detached: true,
        stdio: ["ignore", log.fd, log.fd],
        // It must not get Pulumi's passphrase, or any login to a cloud.
        env: { PATH, TZ, PULUMI_ETCD_MIRROR, PULUMI_ETCD_CACHE: cacheFolder(), ...trust },
    });
    child.unref();
    await once(child, "spawn").finally(() => log.close());
}

export async function runsLocally(folder: string, kit: string): Promise<boolean> {
    const isCurrent = (await ifPresent(readFile(kitOf(folder), "utf8"))) === kit;
    return isCurrent && (await processTable().find(kitOf(folder))).length > 0;
}

export async function eraseLocal(folder: string): Promise<void> {
    await stop(folder);
    await rm(folder, { recursive: true, force: true });
}

async function stop(folder: string): Promise<void> {
    const [table, asked] = [processTable(), new Set<number>()];
    const haveEnded = async (): Promise<boolean> => {
        const pids = await table.find(kitOf(folder));
        for (const pid of pids.filter((each) => !asked.has(each))) {
            asked.add(pid);
            signalIfAlive(pid, (await table.isFrozen(pid)) ? "SIGKILL" : "SIGTERM");
        }
        return pids.length === 0;
    };
    if (!(await until(haveEnded, STOP_MS, POLL_MS)))
        throw new Error(`its process has not ended in ${STOP_MS / 1000} s`);
}
