import { describe, expect, test } from "vitest";
import { memberList, withClient } from "../support/clients/client";
import { HookedStack } from "../support/hooked-stack";
import { signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";
import type { Outputs } from "../support/stack";

type Run = Awaited<ReturnType<HookedStack["upUntil"]>>;

const listOf = (outputs: Outputs) => withClient(outputs.clientUrls[0], outputs, memberList);
const votersOf = async (outputs: Outputs) => (await listOf(outputs)).filter(({ isLearner }) => !isLearner).length;

/** kill -9 of the CLI. Its provider must end by itself. */
async function kill(stack: HookedStack, run: Run) {
    run.child.kill("SIGKILL");
    await stack.providerHasEnded();
    run.release();
    await run.ended;
    await stack.ok("cancel", "--yes");
}

describe.concurrent("an interrupted run", () => {
    test("is finished by the next, after an add, a start, a promotion and a removal", async (context) => {
        const stack = await HookedStack.create(context);
        const first = await stack.declare().up();
        const witness = stack.witness(first);
        stack.declare("size: 5");

        await kill(stack, await stack.upUntil(async () => (await listOf(first)).length === 4));
        expect(stack.pids()).toHaveLength(3);

        const twice = await stack.upUntil(() => stack.pids().length === 4);
        twice.child.kill("SIGINT");
        await until("Pulumi has seen the first Ctrl-C", () => twice.printed.output.includes("^C received"));
        twice.child.kill("SIGINT");
        await stack.providerHasEnded();
        twice.release();
        expect((await twice.ended).code).not.toBe(0);
        await stack.ok("cancel", "--yes");

        const single = await stack.upUntil(async () => (await votersOf(first)) === 4);
        single.child.kill("SIGINT");
        await until("Pulumi has seen the Ctrl-C", () => single.printed.output.includes("^C received"));
        single.release();
        await single.ended;
        expect((await stack.up()).members).toHaveLength(5);

        // With the provider killed too, the lock is left to expire.
        const shrink = await (stack.declare("size: 3"), stack.upUntil(async () => (await votersOf(first)) === 4));
        signalIfAlive(stack.providerPid, "SIGKILL");
        await kill(stack, shrink);
        const last = await stack.up();
        expect(last.members).toHaveLength(3);
        await witness.verify(last.clientUrls);
        expect(
            await withClient(last.clientUrls[0], last, (etcd) =>
                etcd.get(`/pulumi-etcd-cluster/${last.clusterId}/lock`).string(),
            ),
        ).toBeNull();
    });

    test("is reverted if the program is, and can be destroyed", async (context) => {
        const stack = await HookedStack.create(context);
        const first = await stack.declare("size: 1").up();
        const grow = async () =>
            kill(stack, await (stack.declare("size: 3"), stack.upUntil(async () => (await votersOf(first)) === 2)));

        await grow();
        expect((await stack.declare("size: 1").up()).members).toEqual(first.members);
        await grow();
        await stack.destroy();
    });

    test("that was the first is resumed, or destroyed", async (context) => {
        const stack = await HookedStack.create(context);
        stack.declare();
        await kill(stack, await stack.upUntil(() => stack.pids().length === 2));
        await stack.destroy();

        await kill(stack, await stack.upUntil(() => stack.pids().length === 2));
        const running = stack.pids();
        await stack.up();
        expect(running.filter((pid) => stack.pids().includes(pid))).not.toEqual([]);
    });

    test("leaves no provider behind that goes on printing", async (context) => {
        const stack = await HookedStack.create(context);
        stack.env.TEST_HOOK_PRINTS = "still waiting";
        // Pulumi shows what a plugin prints only with this flag.
        const run = await stack.declare("size: 1").upUntil(() => true, "--debug");
        context.onTestFailed(() => signalIfAlive(stack.providerPid, "SIGKILL"));
        await until("the provider prints", () => run.printed.output.includes("still waiting"));
        run.child.kill("SIGKILL");
        await expect(stack.providerHasEnded()).resolves.toBe(true);
    });
});
