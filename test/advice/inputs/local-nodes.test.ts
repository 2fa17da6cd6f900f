import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { EngineRun, HookedCluster, type Resource } from "../../hooks/harness";
import { followAdvice } from "../../support/advice";
import { withClient } from "../../support/clients/client";

const cluster = HookedCluster.shared();

/** A second node, which no member runs on: what is left to delete after a shrink. */
const leftOver = () =>
    new EngineRun().register("LocalNode", { name: "main-1", host: "127.0.0.1", dataDir: cluster.folder });

async function expectGoneAndHealthy({ state }: Resource<"LocalNode">) {
    expect(existsSync(state.reservation)).toBe(false);
    const [{ clientUrl }] = (await cluster.up(), cluster.outputs.members);
    await withClient(clientUrl, { caCert: "", clientCert: "", clientKey: "" }, (etcd) =>
        etcd.put("k").value("v").exec(),
    );
}

test("a node whose disk is not mounted", async () => {
    const node = await leftOver();
    // A plain folder is what a mount point becomes.
    node.state.mount = cluster.folder;
    await followAdvice("data-disk-absent", {
        meet: () => new EngineRun().delete(node),
        advice: /or set (\w+)=(\S+) to delete the node/,
        follow: ([, variable, name]) => new EngineRun({ [variable]: name }).delete(node),
        expectHealthy: () => expectGoneAndHealthy(node),
    });
});

test("a node whose folder still holds data", async () => {
    const node = await leftOver();
    mkdirSync(join(node.state.folder, "data"), { recursive: true });
    await followAdvice("node-not-erased", {
        meet: () => new EngineRun().delete(node),
        advice: /: (.+) still holds a member's files.* move or delete that folder/,
        async follow([, folder]) {
            renameSync(folder, join(cluster.folder, "kept"));
            await new EngineRun().delete(node);
        },
        expectHealthy: () => expectGoneAndHealthy(node),
    });
});
