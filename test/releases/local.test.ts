import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reservePorts } from "../../drivers/local/ports";
import { blocksOf } from "../support/docs";
import { processes, proxyPidsUnder, until } from "../support/scratch";
import { ROOT, Stack, UP } from "../support/stack";
import {
    destroyWithNoUp,
    grow,
    RELEASES,
    up,
    upgrade,
    upgradeAfterDisasters,
    upgradeBehindProxy,
    type Site,
} from "./upgrade";

function siteOf(stack: Stack, nodes = stack.nodesFolder): Site {
    return {
        stack,
        declare: (size, args, after) => stack.declare(`size: ${size}, ${args}`, { after }),
        lives: async () => [...stack.pids(), ...proxyPidsUnder(stack.folder)].sort(),
        files: async () =>
            (readdirSync(nodes, { recursive: true }) as string[])
                .filter((name) => !name.includes("/member/"))
                .map((name) => join(nodes, name))
                .filter((path) => statSync(path).isFile())
                .map((path) => readFileSync(path, "utf8"))
                .join(""),
        async wipe(member) {
            await stack.kill(member);
            rmSync(join(stack.folderOf(member), "data"), { recursive: true });
        },
    };
}

/** kill -9 of the CLI, once the first member of three runs. */
async function killFirstUp(stack: Stack, release: string) {
    stack.install(release);
    const { child, printed, ended } = stack.declare().start(...UP);
    await until("a member runs", () => stack.pids().length > 0 || child.exitCode !== null, 120_000);
    expect(child.exitCode, printed.output).toBeNull();
    const table = execFileSync("ps", ["-axww", "-o", "pid=,ppid=,command="], { encoding: "utf8" });
    const provider = +new RegExp(`(\\d+) +${child.pid} .*pulumi-resource-pulumi-nodejs`).exec(table)![1];
    child.kill("SIGKILL");
    await ended;
    await until("the provider has ended", () => !processes().some(({ pid }) => pid === provider));
    expect(stack.resources(":Membership")).toEqual([]);
    stack.install(ROOT);
    await stack.ok("cancel", "--yes");
}

describe.concurrent.for(RELEASES)("what $commit deployed", ({ folder }) => {
    test("keeps its users, its snapshots, and its spent restore and recoveries", async (context) => {
        await upgradeAfterDisasters(siteOf(await Stack.create(context)), folder);
    });

    test("keeps its proxy", async (context) => {
        const stack = await Stack.create(context);
        await upgradeBehindProxy(siteOf(stack), folder);
        expect(proxyPidsUnder(stack.folder)).toEqual([]);
    });

    test("goes on running on the platform from its manual", async (context) => {
        const stack = await Stack.create(context);
        stack.install(folder);
        for (const { file, code } of blocksOf("docs/own-platform.md", folder)) stack.write(file!, code);
        const reserved = await Promise.all([0, 1].map(() => reservePorts("127.0.0.1", "own")));
        const ports = reserved.map(({ ports }) => ports.client);
        const nodes = join(stack.folder, "nodes");

        await stack.ok("config", "set", "ports", JSON.stringify(ports.slice(0, 1)));
        const first = await up(stack, 1);
        await upgrade(siteOf(stack, nodes), first);
        await stack.ok("config", "set", "ports", JSON.stringify(ports));
        await grow(stack, first, 2);
        // That program has no `backup`.
        stack.env.PULUMI_ETCD_SKIP_BACKUP = "true";
        await stack.destroy();
        expect(readdirSync(nodes)).toEqual([]);
    });

    test("is finished, if its first run was killed", async (context) => {
        const stack = await Stack.create(context);
        await killFirstUp(stack, folder);
        const running = stack.pids();
        await stack.up();
        expect(stack.pids()).toEqual(expect.arrayContaining(running));
        await stack.ok("preview", "--expect-no-changes");
    });

    test("is destroyed, if its first run was killed", async (context) => {
        const stack = await Stack.create(context);
        await killFirstUp(stack, folder);
        await stack.destroy();
    });

    test("is destroyed with no `up` between", async (context) => {
        const stack = await Stack.create(context);
        const proxied = `new etcd.Proxy("front", {
            cluster: new etcd.Cluster("open", { platform: ${stack.local("open")}, size: 1 }),
            size: 1,
        });`;
        await destroyWithNoUp(siteOf(stack), folder, proxied);
        expect(proxyPidsUnder(stack.folder)).toEqual([]);
    });
});
