// `etcd-cluster status` from a kit, from the start of its process to the end.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Health } from "../../cli/report/health";
import type { LocalOptions } from "../../drivers/local/driver";
import { processTable } from "../../drivers/local/processes";
import { Admin } from "../../etcd/client/admin";
import { parseKit } from "../../spec/kit";
import { fill } from "../support/fill";
import { judge, ROUNDS, spread } from "../support/report";
import { BenchStack, COMMAND } from "../support/stack";
import { inWorkspace } from "../support/workspace";

/** In seconds. */
type StatusTimes = Record<"healthy" | "follower" | "leader", number[]>;

function timeStatus(megabytes: number, rounds: number): Promise<StatusTimes> {
    return inWorkspace(async (folder) => {
        const stack = await BenchStack.create(folder);
        await stack.cluster(3, { args: `backup: { directory: ${JSON.stringify(join(folder, "backups"))} }` }).up();
        const kit = await stack.saveKit();
        const { nodes, identity } = parseKit(readFileSync(kit, "utf8")).spec;
        const admin = new Admin(new URL(nodes[0]?.clientUrl ?? "").host, identity);
        await fill(admin, megabytes);
        admin.close();

        const times: StatusTimes = { healthy: [], follower: [], leader: [] };
        for (let round = 0; round < rounds; round++) {
            for (const role of ["follower", "leader"] as const) {
                const { seconds, health } = await untilHealthy(kit);
                times.healthy.push(seconds);
                const frozen = health.members.find(({ state }) => state === role)?.name;
                const { folder: home } = nodes.find(({ name }) => name === frozen)?.options as LocalOptions;
                const [pid] = await processTable().find(join(home, "etcd.json"));
                if (!pid) throw new Error(`The ${role} does not run.`);
                process.kill(pid, "SIGSTOP");
                const sick = await status(kit).finally(() => process.kill(pid, "SIGCONT"));
                const silent = sick.health.members.filter(({ state }) => state === "silent");
                if (sick.health.state !== "unhealthy" || silent.map(({ name }) => name).join() !== frozen)
                    throw new Error(`With the ${role} frozen, it showed ${JSON.stringify(sick.health)}.`);
                times[role].push(sick.seconds);
            }
        }
        return times;
    });
}

type Timed = { seconds: number; health: Health };

/** A member that has just been woken has to catch up first. */
async function untilHealthy(kit: string): Promise<Timed> {
    for (let tries = 0; tries < 20; tries++) if ((await status(kit)).health.state === "healthy") return status(kit);
    throw new Error("The cluster does not become healthy.");
}

function status(kit: string): Promise<Timed> {
    const began = performance.now();
    return new Promise((resolve) => {
        execFile(process.execPath, [COMMAND, "--kit", kit, "--json", "status"], (_error, stdout) => {
            resolve({ seconds: (performance.now() - began) / 1000, health: JSON.parse(stdout) as Health });
        });
    });
}

async function benchSize(megabytes: number): Promise<void> {
    const times = await timeStatus(megabytes, ROUNDS);
    for (const [state, seconds] of Object.entries(times)) {
        const [what, limit] = state === "healthy" ? [state, 1] : [`the ${state} frozen`, 4];
        judge(
            `status of ${megabytes} MB, ${what}: ${spread(seconds)} (each at most ${limit} s)`,
            Math.max(...seconds) <= limit,
        );
    }
}

export async function benchStatus(): Promise<void> {
    for (const megabytes of [0, 1000]) await benchSize(megabytes);
}
