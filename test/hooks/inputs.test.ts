import { expect, test } from "vitest";
import { etcdPidsUnder } from "../support/system/processes";
import { EngineRun, HookedCluster } from "./harness";

const cluster = HookedCluster.shared({ version: "v3.5.36" });
const membershipWith = (change: object) =>
    new EngineRun().register("Membership", { ...cluster.membership.inputs, ...change }, cluster.membership);

test("`version` may have a v, and is kept once it is left out", async () => {
    const pids = etcdPidsUnder(cluster.folder);
    expect(cluster.outputs.version).toBe("3.5.36");
    expect((await cluster.up({ version: "3.5.36" })).steps).toEqual([]);
    await cluster.up();
    expect(cluster.outputs.version).toBe("3.5.36");

    // The members may be on either version, so it must be said which is meant.
    await expect(cluster.up({ version: "3.5.99" })).rejects.toThrow("Cannot get etcd 3.5.99");
    const { version, isImplied } = (await new EngineRun().register("Release", {}, cluster.release)).state;
    await expect(membershipWith({ version, isVersionImplied: isImplied })).rejects.toThrow(
        "`version` was taken out before the change from 3.5.36 to 3.5.99 had finished",
    );
    await cluster.up({ version: "3.5.36" });
    expect(cluster.outputs.version).toBe("3.5.36");
    expect(etcdPidsUnder(cluster.folder)).toEqual(pids);
});

test.for(["name", "peerUrl"] as const)("two nodes with one %s are refused, naming both", async (key) => {
    const pids = etcdPidsUnder(cluster.folder);
    const [slot] = cluster.outputs.slots;
    const own = { id: "twin", name: "twin", peerUrl: "http://127.0.0.1:1", clientUrl: "http://127.0.0.1:2" };
    const twin = { ...slot.node, ...own, [key]: slot.node[key] };
    await expect(membershipWith({ slots: [slot, { label: "twin", node: twin }] })).rejects.toThrow(
        `${slot.node.name} at ${slot.node.peerUrl} and ${twin.name} at ${twin.peerUrl} have the same ${key}`,
    );
    expect(etcdPidsUnder(cluster.folder)).toEqual(pids);
});
