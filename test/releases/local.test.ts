import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { lstatSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reservePorts } from "../../drivers/local/ports";
import { blocksOf, pagesOf } from "../support/docs";
import { processes, proxyPidsUnder } from "../support/system/processes";
import { until } from "../support/system/waiting";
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
                .filter((path) => lstatSync(path).isFile())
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

/** Writes the files from the release's manual, and returns two ports for its nodes. */
async function useOwnPlatform(stack: Stack, release: string) {
    stack.install(release);
    const page = pagesOf(release).find((path) => path.endsWith("/own-platform.md"))!;
    for (const { file, code } of blocksOf(page, release)) stack.write(file!, code);
    // That program has no `backup`.
    stack.env.PULUMI_ETCD_SKIP_BACKUP = "true";
    const reserved = await Promise.all([0, 1].map(() => reservePorts("127.0.0.1", "own")));
    return reserved.map(({ ports }) => ports.client);
}

/** The second member of two finds its port taken. Unlike a kill, that leaves a half-made Membership in the state. */
async function failFirstUp(stack: Stack, release: string) {
    const ports = await useOwnPlatform(stack, release);
    await stack.ok("config", "set", "ports", JSON.stringify(ports));
    const squatter = createServer((socket) => socket.destroy());
    await once(squatter.listen(ports[1], "127.0.0.1"), "listening");
    expect(await stack.fails(...UP).finally(() => squatter.close())).toContain("it cannot start");
    expect(stack.resources(":Membership").map(({ outputs }) => outputs.clusterId)).toEqual([undefined]);
    stack.install(ROOT);
}

describe.for(RELEASES)("what $commit deployed", ({ folder }) => {
    test.concurrent("keeps its users, its snapshots, and its spent restore and recoveries", async (context) => {
        await upgradeAfterDisasters(siteOf(await Stack.create(context)), folder);
    });

    test.concurrent("keeps its proxy", async (context) => {
        const stack = await Stack.create(context);
        await upgradeBehindProxy(siteOf(stack), folder);
        expect(proxyPidsUnder(stack.folder)).toEqual([]);
    });

    test.concurrent("goes on running on the platform from its manual", async (context) => {
        const stack = await Stack.create(context);
        const ports = await useOwnPlatform(stack, folder);
        const nodes = join(stack.folder, "nodes");
        await stack.ok("config", "set", "ports", JSON.stringify(ports.slice(0, 1)));
        const first = await up(stack, 1);
        await upgrade(siteOf(stack, nodes), first);
        await stack.ok("config", "set", "ports", JSON.stringify(ports));
        await grow(stack, first, 2);
        await stack.destroy();
        expect(readdirSync(nodes)).toEqual([]);
    });

    for (const [ending, leaveUnfinished, size] of [
        ["was killed", killFirstUp, 3],
        ["failed", failFirstUp, 2],
    ] as const) {
        test.concurrent(`is finished, if its first run ${ending}`, async (context) => {
            const stack = await Stack.create(context);
            await leaveUnfinished(stack, folder);
            const running = stack.pids();
            expect(running).not.toEqual([]);
            await up(stack, size);
            expect(stack.pids()).toEqual(expect.arrayContaining(running));
            await stack.ok("preview", "--expect-no-changes");
        });

        test.concurrent(`is destroyed, if its first run ${ending}`, async (context) => {
            const stack = await Stack.create(context);
            await leaveUnfinished(stack, folder);
            expect(stack.pids()).not.toEqual([]);
            await stack.destroy();
        });
    }

    test.concurrent("is destroyed with no `up` between", async (context) => {
        const stack = await Stack.create(context);
        const proxied = `new etcd.Proxy("front", {
            cluster: new etcd.Cluster("open", { platform: ${stack.local("open")}, size: 1 }),
            size: 1,
        });`;
        await destroyWithNoUp(siteOf(stack), folder, proxied);
        expect(proxyPidsUnder(stack.folder)).toEqual([]);
    });
});
