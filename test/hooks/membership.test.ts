import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { memberList, withClient } from "../support/clients/client";
import { etcdPidsUnder } from "../support/system/processes";
import { EngineRun, HookedCluster } from "./harness";

const cluster = HookedCluster.shared();

/** It is the same for as long as no member has been stopped, erased or replaced. */
async function live() {
    const members = await withClient(cluster.outputs.members[0].clientUrl, {}, memberList);
    return { members, pids: etcdPidsUnder(cluster.folder) };
}

test("a second `up` does nothing", async () => {
    expect((await cluster.up()).steps).toEqual([]);
});

describe("the delete of an old Membership leaves the cluster to its successor", () => {
    const successors = {
        "--replace": (command: EngineRun) => cluster.register(command, { replace: ["Membership"] }),
        async rename(command: EngineRun) {
            const inputs = { ...cluster.membership.inputs, ownUrn: "urn:Membership::renamed" };
            cluster.membership = await command.register("Membership", inputs);
        },
    };

    test.for([
        ["--replace", "the same"],
        ["--replace", "another"],
        ["rename", "the same"],
        ["rename", "another"],
    ] as const)("%s, with the delete in %s process", async ([change, process]) => {
        const [before, old, command] = [await live(), cluster.membership, new EngineRun()];
        await successors[change](command);
        await (process === "another" ? new EngineRun() : command).delete(old);
        expect(await live()).toEqual(before);
        expect(cluster.outputs.clusterId).toBe(old.state.clusterId);
    });

    test("when the delete is left to the next `up`", async () => {
        const before = await live();
        const [old] = await cluster.register(new EngineRun(), { replace: ["Membership"] });
        await (await cluster.up()).delete(old);
        expect(await live()).toEqual(before);
    });
});

// A refusal first waits three seconds for Membership's delete, so these run side by side.
describe.concurrent("the delete of an old Member leaves its node", () => {
    const REFUSAL = "Refusing to delete main-0: etcd lists it as the voter";

    test.for([
        ["--replace", "the same", undefined],
        ["--replace", "another", REFUSAL],
        ["rename", "the same", undefined],
        ["rename", "another", REFUSAL],
        ["--target with no successor", "the same", REFUSAL],
    ] as const)("%s, with the delete in %s process", async ([change, process, refusal], { expect }) => {
        const [before, [old], command] = [await live(), cluster.members, new EngineRun()];
        if (change === "--replace") await command.register("Member", old.inputs, old, { replace: true });
        if (change === "rename") await command.register("Member", old.inputs);
        const deleted = (process === "another" ? new EngineRun() : command).delete(old);
        await (refusal ? expect(deleted).rejects.toThrow(refusal) : deleted);
        expect(await live()).toEqual(before);
    });

    test("when it comes before the successor's create", async ({ expect }) => {
        const [before, [old], command] = [await live(), cluster.members, new EngineRun()];
        await expect(command.delete(old)).rejects.toThrow(REFUSAL);
        await command.register("Member", old.inputs);
        expect(await live()).toEqual(before);
    });

    test("when it is left to the next `up`", async ({ expect }) => {
        const [before, [old], next] = [await live(), cluster.members, new EngineRun()];
        const successor = await new EngineRun().register("Member", old.inputs, old, { replace: true });
        await next.register("Member", old.inputs, successor);
        await next.delete(old);
        expect(await live()).toEqual(before);
    });
});

test("a Member that has left the cluster is erased by a delete in another process", async () => {
    await cluster.up({ size: 2 });
    const { folder } = cluster.nodes[1].state;
    for (const resource of await cluster.register(new EngineRun())) await new EngineRun().delete(resource);
    expect(existsSync(folder)).toBe(false);
    expect((await live()).members).toMatchObject([{ name: "main-0" }]);
});

test("a Membership with no successor ends the cluster, and a Member's delete that began first waits for that", async () => {
    const command = new EngineRun();
    await Promise.all([command.delete(cluster.members[0]), command.delete(cluster.membership)]);
    expect(etcdPidsUnder(cluster.folder)).toEqual([]);
    expect(existsSync(cluster.nodes[0].state.folder)).toBe(false);
});
