import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, type TestContext } from "vitest";
import { followAdvice } from "../support/advice";
import { Command } from "../support/command";
import { etcdPidsUnder, signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";
import { DESTROY, Stack, UP } from "../support/stack";
import { leaderOf, maintainLeader, statesOf } from "../support/stories/operating";

async function cluster(context: TestContext, args = "") {
    const stack = await Stack.create(context);
    const command = new Command(context, stack);
    const outputs = await stack.declare(args).up();
    await command.useKit();
    const pids = () => outputs.members.map((member) => etcdPidsUnder(stack.folderOf(member))[0]);
    /** For each member, whether its process is still the one that it had. */
    const kept = (before: number[]) => pids().map((pid, index) => pid === before[index]);
    return { stack, command, outputs, pids, kept, expectHealthy: () => command.ok("status") };
}

describe.concurrent("etcd-cluster", () => {
    test("restarts all members or one, only when told to, even if they hang", async (context) => {
        const { stack, command, outputs, pids, kept } = await cluster(context);
        const witness = stack.witness(outputs);
        let before = pids();
        expect(await command.exits(4, "restart")).toMatch(/3\. move leadership[^]*Pass --yes/);
        expect(kept(before)).toEqual([true, true, true]);
        expect((await command.json("restart", "--yes")).restarted).toHaveLength(3);
        expect(kept(before)).toEqual([false, false, false]);

        before = pids();
        const leader = await leaderOf(command);
        signalIfAlive(before[outputs.members.findIndex(({ name }) => name === leader)], "SIGSTOP");
        // The others elect a leader while it asks them.
        expect(await command.json("status")).toMatchObject({ code: 1, state: "unhealthy" });
        await command.ok("restart", leader, "--yes");
        expect(kept(before)).toEqual(outputs.members.map(({ name }) => name !== leader));
        await witness.verify(outputs.clientUrls);

        for (const pid of pids().slice(1)) signalIfAlive(pid, "SIGSTOP");
        await command.ok("restart", "--yes");
        await stack.ok("preview", "--expect-no-changes");
    });

    test("refuses a restart that would cost the quorum or the data", async (context) => {
        const { stack, command, outputs, pids, kept, expectHealthy } = await cluster(context);
        const [a, b] = outputs.members;
        await stack.kill(a);
        await until("the others serve", async () => Object.values(await statesOf(command)).includes("leader"));
        const before = pids();
        await followAdvice("not-safe", {
            meet: () => command.run("restart", b.name, "--yes"),
            advice: /with `etcd-cluster restart MEMBER`/,
            follow: () => command.ok("restart", a.name, "--yes"),
            expectHealthy,
        });
        renameSync(join(stack.folderOf(b), "data"), join(stack.folderOf(b), "moved"));
        await followAdvice("cannot-restart", {
            meet: () => command.run("restart", "--yes"),
            advice: /it has lost its data\.\nRun `pulumi up`/,
            follow: () => (expect(kept(before)).toEqual([false, true, true]), stack.up()),
            expectHealthy,
        });
    });

    test("runs a command for each member once, and stops at the first that fails or does not come back", async (context) => {
        const { stack, command, outputs, pids, kept, expectHealthy } = await cluster(context);
        const witness = stack.witness(outputs);
        const turns = () => readFileSync(join(stack.folder, "turns"), "utf8").trim().split("\n");
        const leader = await leaderOf(command);
        await command.ok("each", "--yes", "--", "echo $ETCD_MEMBER >>turns");
        expect([new Set(turns()).size, turns().length, turns()[2]]).toEqual([3, 3, leader]);
        expect(
            await command.ok("each", "--member", "main-0", "--yes", "--", "printf", "<%s>", "a $b", "'c'"),
        ).toContain("<a $b><'c'>");
        expect(await command.exits(1, "each", "--timeout", "1s", "--yes", "--", "sleep 60")).toContain(
            "after 1 s, it still ran",
        );

        let before = pids();
        await followAdvice("command-failed", {
            meet: () => command.run("each", "--yes", "--", "echo failed >>turns; exit 7"),
            advice: /it ended with code 7[^]*Correct it, and run this again/,
            async follow() {
                expect([turns().length, kept(before).filter(Boolean).length]).toEqual([4, 2]);
                await command.ok("each", "--yes", "--", "true");
            },
            expectHealthy,
        });

        before = pids();
        const member = outputs.members.find(({ name }) => name !== leader)!;
        const [log, away] = [join(stack.folderOf(member), "etcd.log"), join(stack.folder, "log")];
        command.env = { ...command.env, LOG: log, AWAY: away };
        await followAdvice("not-back", {
            meet: () => command.run("each", "--member", member.name, "--yes", "--", 'mv "$LOG" "$AWAY"; mkdir "$LOG"'),
            advice: /Fix the cause and run `etcd-cluster (restart \S+)`/,
            follow([, words]) {
                renameSync(log, `${away}-folder`);
                return command.ok(...words.split(" "), "--yes");
            },
            expectHealthy,
        });

        // Ctrl-C lets the member whose turn it is come back.
        before = pids();
        const run = command.start("each", "--yes", "--", "touch begun; until [ -e go ]; do sleep 0.1; done");
        await until("the command runs", () => existsSync(join(stack.folder, "begun")));
        run.child.kill("SIGINT");
        await until("it has heard", () => run.printed.output.includes("Stopping once"));
        stack.write("go", "");
        expect(await run.ended).toMatchObject({
            code: 130,
            output: expect.stringContaining("have not had their turn"),
        });
        expect(kept(before).filter(Boolean)).toHaveLength(2);
        await expectHealthy();
        await witness.verify(outputs.clientUrls);
    });

    test("makes every run leave a member in maintenance alone, until that ends or expires", async (context) => {
        const world = await cluster(context);
        const { stack, command, outputs } = world;
        await maintainLeader(
            world,
            (args) => stack.declare(args),
            async () => {
                expect(await stack.fails(...DESTROY)).toContain("[in-maintenance]");
                await stack.ok(...UP);
                expect(stack.pids()).toHaveLength(2);
            },
        );

        // It can be ended with no quorum, which it then brings back.
        await command.ok("maintenance", "start", "main-0", "--yes");
        await stack.kill(outputs.members[1]);
        await command.ok("maintenance", "end", "main-0", "--yes");
        await stack.up();

        // It ends even if the member cannot come back, so that a run can rebuild that.
        await command.ok("maintenance", "start", "main-1", "--yes");
        renameSync(join(stack.folderOf(outputs.members[1]), "data"), join(stack.folder, "lost"));
        expect(await command.exits(1, "maintenance", "end", "main-1", "--yes")).toContain("[cannot-restart]");
        await stack.up();

        await command.ok("maintenance", "start", "main-2", "--for", "5s", "--yes");
        await until("it has expired", async () => (await statesOf(command))[outputs.members[2].name] === "stopped");
        await stack.up();
        await stack.destroy();
    });
});
