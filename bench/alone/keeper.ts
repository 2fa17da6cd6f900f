// Usage: tsx bench/alone/keeper.ts local | kubernetes     Prints, as JSON, how fast a keeper heals and what it costs when idle. Linux only.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../base/until";
import { Connections } from "../../drivers/connections";
import { eraseLocal } from "../../drivers/keeper/local";
import type { LocalOptions } from "../../drivers/local/driver";
import { EtcdProcess } from "../../drivers/local/etcd-process";
import type { MemberInfo } from "../../etcd/client/admin";
import { Fleet } from "../../reconciler/run/fleet";
import { parseKit } from "../../spec/kit";
import type { NodeSpec } from "../../spec/node-spec";
import { ROUNDS } from "../support/report";
import { BenchStack } from "../support/stack";
import { makeVolumes } from "../support/volumes";
import { inWorkspace, SETTLE_MS } from "../support/workspace";

/** It covers two inspections of the nodes, at the least. */
const IDLE_SECONDS = 120;
const TICKS_PER_SECOND = 100;

export interface KeeperCosts {
    /** From each wipe until that member serves as a voter. */
    seconds: number[];
    idleMegabytes: number;
    idleShareOfCore: number;
}

async function wipe({ name, driver, options }: NodeSpec): Promise<void> {
    if (driver === "kubernetes") {
        for (const object of [`pvc/data-${name}-0`, `pod/${name}-0`])
            execFileSync("kubectl", ["delete", object, "--wait=false"]);
        return;
    }
    const { folder } = options as LocalOptions;
    await new EtcdProcess(join(folder, "etcd.json")).kill();
    rmSync(join(folder, "data"), { recursive: true });
}

function read(pid: string, file: string): string {
    try {
        return readFileSync(`/proc/${pid}/${file}`, "utf8");
    } catch {
        return "";
    }
}

/** Sums over the processes whose last argument begins with this folder, which locally includes the keeper's shell. */
function usageUnder(folder: string): { megabytes: number; seconds: number } {
    const pids = readdirSync("/proc").filter(
        (pid) => /\/kit\.json\0$/.test(read(pid, "cmdline")) && read(pid, "cmdline").includes(folder),
    );
    if (pids.length === 0) throw new Error("The keeper does not run.");
    const sum = (of: (pid: string) => number): number => pids.reduce((total, pid) => total + of(pid), 0);
    const ticksOf = (pid: string): number[] =>
        read(pid, "stat").replace(/.*\) /, "").split(" ").slice(11, 13).map(Number);
    return {
        megabytes: (sum((pid) => Number(/VmRSS:\s+(\d+)/.exec(read(pid, "status"))?.[1])) * 1024) / 1e6,
        seconds: sum((pid) => ticksOf(pid).reduce((user, system) => user + system)) / TICKS_PER_SECOND,
    };
}

async function idleCosts(folder: string): Promise<Omit<KeeperCosts, "seconds">> {
    const before = usageUnder(folder).seconds;
    let idleMegabytes = 0;
    for (let second = 0; second < IDLE_SECONDS; second++) {
        await sleep(1000);
        idleMegabytes = Math.max(idleMegabytes, usageUnder(folder).megabytes);
    }
    return { idleMegabytes, idleShareOfCore: (usageUnder(folder).seconds - before) / IDLE_SECONDS };
}

void inWorkspace(async (folder) => {
    const isOnPods = process.argv[2] === "kubernetes";
    if (isOnPods) makeVolumes(3 + ROUNDS);
    const stack = await BenchStack.create(folder);
    const after = 'new etcd.Keeper("main", { cluster });';
    const connections = new Connections();
    try {
        await (isOnPods ? stack.pods(3, after) : stack.cluster(3, { after })).up();
        const { spec, credentials } = parseKit(readFileSync(await stack.saveKit(), "utf8"));
        const fleet = new Fleet(spec.identity, { connections, credentials });
        fleet.add(spec.nodes);
        // Only a voter that serves answers this call.
        const ownEntry = async ({ id, peerUrl }: NodeSpec): Promise<MemberInfo | undefined> =>
            (await (await fleet.link(id).admin()).members()).find(({ peerUrls }) => peerUrls.includes(peerUrl));

        const seconds = [];
        for (let round = 0; round < ROUNDS; round++) {
            const node = spec.nodes[round % spec.nodes.length] as NodeSpec;
            await sleep(SETTLE_MS);
            const [old, began] = [await ownEntry(node), performance.now()];
            await wipe(node);
            const votes = (): Promise<boolean> =>
                ownEntry(node).then(
                    (now) => now?.id !== old?.id,
                    () => false,
                );
            if (!(await until(votes, 300_000, 200))) throw new Error(`${node.name} has not come back.`);
            seconds.push((performance.now() - began) / 1000);
        }
        await fleet.close();
        await sleep(SETTLE_MS);
        console.log(
            JSON.stringify({ seconds, ...(await idleCosts(isOnPods ? "/etc/keeper" : folder)) } satisfies KeeperCosts),
        );
    } finally {
        connections.close();
        const nodes = join(folder, "nodes");
        for (const name of isOnPods ? [] : readdirSync(nodes))
            if (name.startsWith("etcd-keeper-")) await eraseLocal(join(nodes, name));
    }
});
