import { describe, expect, test } from "vitest";
import { proxyPidsUnder } from "../support/system/processes";
import { EngineRun, HookedCluster, specOf } from "./harness";

const cluster = HookedCluster.shared();
const setUrn = "urn:ProxySet::front";

/** A Proxy of size 1 that serves. */
async function started() {
    const command = new EngineRun();
    const { identity, version, clusterId, members, options } = cluster.outputs;
    const newNode = async (name: string) => {
        const place = await command.register("LocalNode", { name, host: "127.0.0.1", dataDir: cluster.folder });
        const spec = specOf(place, false);
        const node = { ...spec, peerUrl: spec.clientUrl, role: "proxy" };
        return { folder: place.state.folder, inputs: { node, version, identity, setUrn } };
    };
    const { folder, inputs } = await newNode("front-0");
    const old = await command.register("ProxyNode", inputs);
    await command.register("ProxySet", {
        cluster: cluster.route,
        clusterId,
        endpoints: members.map(({ clientUrl }) => clientUrl),
        version,
        leaves: options.leaves,
        nodes: [inputs.node],
        settings: {},
        isAuthOff: false,
        ownUrn: setUrn,
    });
    const running = proxyPidsUnder(folder);
    expect(running).toHaveLength(1);
    return {
        old,
        newNode,
        successor: (by: EngineRun, change = "rename") =>
            change === "rename"
                ? by.register("ProxyNode", { ...inputs, setUrn: "urn:ProxySet::renamed" })
                : by.register("ProxyNode", inputs, old, { replace: true }),
        expectLive: () => expect(proxyPidsUnder(folder)).toEqual(running),
        expectGone: () => expect(proxyPidsUnder(folder)).toEqual([]),
    };
}

describe.concurrent("a proxy", () => {
    test.for(["--replace", "rename"])(
        "under %s outlives the old delete, and goes with its successor",
        async (change) => {
            const { old, successor, expectLive, expectGone } = await started();
            const command = new EngineRun();
            const next = await successor(command, change);
            await command.delete(old);
            expectLive();
            await new EngineRun().delete(next);
            expectGone();
        },
    );

    test.for(["old", "successor"])("goes when both resources are deleted, the %s one first", async (first) => {
        const { old, successor, expectGone } = await started();
        const both = [old, await successor(new EngineRun())];
        for (const entry of first === "old" ? both : both.toReversed()) await new EngineRun().delete(entry);
        expectGone();
    });

    test("outlives a delete that an earlier run left pending", async () => {
        const { old, expectLive } = await started();
        const command = new EngineRun();
        await command.register("ProxyNode", old.inputs, structuredClone(old));
        await command.delete(old);
        expectLive();
    });

    test("goes back to the old resource when a rename is undone halfway", async () => {
        const { old, successor, expectLive, expectGone } = await started();
        const [dropped, command] = [await successor(new EngineRun()), new EngineRun()];
        const kept = await command.register("ProxyNode", old.inputs, old);
        await command.delete(dropped);
        expectLive();
        await new EngineRun().delete(kept);
        expectGone();
    });

    test("is not deleted by a `--target` run that has not seen the new node serve", async () => {
        const { old, newNode, expectLive } = await started();
        const command = new EngineRun();
        await command.register("ProxyNode", (await newNode("front-1")).inputs, old);
        await expect(command.delete(old)).rejects.toThrow("Refusing to delete the proxy front-0");
        expectLive();
    });
});
