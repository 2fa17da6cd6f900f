// Times a `pulumi up` with no change, in a Node.js program and in a YAML program that declares the same.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { judge, median, ROUNDS, spread } from "../support/report";
import { BenchStack, ROOT } from "../support/stack";
import { inWorkspace } from "../support/workspace";

const USER = 'new etcd.User("app", { cluster });';

/** The seconds of each run. The two take turns. */
function timeFrontEnds(runs: number): Promise<Record<"dynamic" | "plugin", number[]>> {
    execFileSync(join(ROOT, "tools/install"), ["yaml"], { stdio: "inherit" });
    return inWorkspace((forNode) =>
        inWorkspace(async (forYaml) => {
            const node = (await BenchStack.create(forNode)).cluster(3, { args: "auth: true", after: USER });
            const yaml = await (
                await BenchStack.create(forYaml)
            ).inYaml({
                main: {
                    type: "etcd-cluster:Cluster",
                    properties: { size: 3, auth: true, platform: { local: { dataDir: join(forYaml, "nodes") } } },
                },
                app: { type: "etcd-cluster:User", properties: { cluster: "${main}" } },
            });
            const seconds = { dynamic: [] as number[], plugin: [] as number[] };
            for (let run = 0; run <= runs; run++) {
                seconds.dynamic.push((await node.up()).total);
                seconds.plugin.push((await yaml.up()).total);
            }
            return { dynamic: seconds.dynamic.slice(1), plugin: seconds.plugin.slice(1) };
        }),
    );
}

export async function benchPlugin(): Promise<void> {
    const { dynamic, plugin } = await timeFrontEnds(3 * ROUNDS);
    judge(
        `an up with no change takes ${spread(plugin)} through the plugin, and ${spread(dynamic)} through the dynamic providers`,
        median(plugin) <= median(dynamic),
    );
}
