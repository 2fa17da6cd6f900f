// Times a `pulumi up` with no change, in a Node.js program and in a YAML program that declares the same.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { BenchStack } from "./stack";
import { inWorkspace } from "./workspace";

const USER = 'new etcd.User("app", { cluster });';

/** The seconds of each run. The two take turns. */
export function timeFrontEnds(runs: number): Promise<Record<"dynamic" | "plugin", number[]>> {
    execFileSync(join(__dirname, "../tools/install"), ["yaml"], { stdio: "inherit" });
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
