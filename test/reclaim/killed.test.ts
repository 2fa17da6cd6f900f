import { describe, expect, test } from "vitest";
import { Command } from "../support/command";
import { HookedStack } from "../support/hooked-stack";
import { until } from "../support/system/waiting";
import { DESTROY, Stack, UP } from "../support/stack";
import { expectShutOut, mark, reclaiming, RESOURCES, upKilledAtEach } from "../support/stories/reclaim";

const USER = 'new etcd.User("app", { cluster, password: "secret" });';

describe.concurrent("a reclaim that is killed", () => {
    test("after each of its resources is finished by the next run", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        const old = await stack.declare("auth: true", { after: USER }).up();
        const [expectSame, kit, pids] = [await mark(stack, old), await command.saveKit(), stack.pids()];
        const witness = stack.witness(old);

        await stack.add("second");
        stack.declare(`auth: true, ${reclaiming(kit)}`, { after: USER });
        expect((await upKilledAtEach(stack, RESOURCES)).length).toBeGreaterThanOrEqual(4);
        expect((await expectSame()).members).toEqual(old.members);
        await expectShutOut(stack, () => stack.declare("auth: true", { after: USER }));
        expect(stack.pids()).toEqual(pids);
        await witness.verify(old.clientUrls);
        await stack.destroy();
    });

    test("before each of its writes leaves one owner, and can be finished or destroyed", async (context) => {
        const stack = await HookedStack.create(context);
        const command = new Command(context, stack);
        const old = await stack.declare().up();
        const [expectSame, kit, pids] = [await mark(stack, old), await command.saveKit(), stack.pids()];

        /** Lets `passed` calls of this method through, and kills the run in the next. */
        async function killAt(method: string, passed: number) {
            let calls = 0;
            let fail!: (error: Error) => void;
            const held = new Promise((_, reject) => (fail = reject));
            stack.before = (call) => call.method === method && calls++ >= passed && held;
            const run = stack.declare(reclaiming(kit)).start(...UP);
            await until("the run is held", () => calls > passed || run.child.exitCode !== null);
            expect(run.child.exitCode, run.printed.output).toBeNull();
            run.child.kill("SIGKILL");
            await stack.providerHasEnded();
            fail(new Error("killed"));
            stack.before = () => {};
            await stack.ok("cancel", "--yes");
        }
        const oldStack = async (outcome: "ok" | "fails") => {
            const output = await stack.select("test").declare()[outcome]("preview", "--expect-no-changes");
            stack.select("second");
            return output;
        };

        await stack.add("second");
        await killAt("prepare", 2);
        await stack.ok(...DESTROY);
        await oldStack("ok");

        // The epoch is in etcd by the first ticket, and each run gets one ticket further.
        for (const passed of [0, 1, 1]) {
            await killAt("writeTicket", passed);
            expect(await oldStack("fails")).toContain("[reclaimed]");
        }
        await stack.declare(reclaiming(kit)).up();
        expect(await expectSame()).toEqual(old);
        expect(stack.pids()).toEqual(pids);
        await stack.destroy();
    });
});
