import { readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { alertRules } from "../../components/monitoring/alert-rules";
import { dashboard } from "../../components/monitoring/dashboard";
import { expectNoSecrets } from "../support/checks/secrets";
import { Command } from "../support/command";
import { keeperPidsUnder, processes, signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";
import { Stack, UP, type Outputs } from "../support/stack";
import { healWithNobodyWatching, membersVia, votesAgain, withKeeper } from "../support/stories/keeper";

type Kept = Outputs & Record<"metricsUrl" | "logLocation", string>;

const wipeIn = (stack: Stack) => async (member: { name: string }) => {
    await stack.kill(member);
    rmSync(join(stack.folderOf(member), "data"), { recursive: true });
};
const entriesIn = (log: string) =>
    log
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));

describe.concurrent("a Keeper on the local platform", () => {
    test("heals with nobody watching", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        const outputs = (await stack
            .declare('backup: false, certificates: { lifetime: "90s" }', withKeeper())
            .up()) as Kept;
        context.onTestFinished(({ task }) => {
            if (task.result?.state === "fail") console.log(readFileSync(outputs.logLocation, "utf8"));
        });
        const isShell = (pid: number) =>
            processes().some((one) => one.pid === pid && one.command.startsWith("/bin/sh"));
        const bed = {
            stack,
            command,
            wipe: wipeIn(stack),
            stop: (member: { name: string }) => stack.kill(member),
            async killKeeper() {
                const [pid] = keeperPidsUnder(stack.folder).filter((one) => !isShell(one));
                signalIfAlive(pid, "SIGKILL");
            },
            lives: async () => [stack.pids(), keeperPidsUnder(stack.folder)],
        };
        await healWithNobodyWatching(bed, outputs, 90_000);

        const log = entriesIn(readFileSync(outputs.logLocation, "utf8"));
        expect(log.filter(({ event }) => event === "start")).toHaveLength(2);
        expect(log).toContainEqual(
            expect.objectContaining({ event: "step", step: "remove", member: outputs.members[1].name }),
        );
        expect((await fetch(new URL("/healthz", outputs.metricsUrl))).status).toBe(200);
        const page = await (await fetch(outputs.metricsUrl)).text();
        expect(page).toMatch(/^etcd_keeper_repairs_total\{repair="start",result="done".*\} 1$/m);
        const used = JSON.stringify([alertRules({ keeper: true }), dashboard()]).match(/etcd_keeper_\w+/g)!;
        for (const metric of used) expect(page).toMatch(new RegExp(`^${metric}\\{`, "m"));

        expectNoSecrets(stack);
        await stack.destroy();
        expect(keeperPidsUnder(stack.folder)).toEqual([]);
        expect(() => readFileSync(join(dirname(outputs.logLocation), "kit.json"))).toThrow("ENOENT");
    });

    test("is put back after a reboot, follows a restore, and can be paused by the program", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        stack.defaults = "backup: false";
        const first = await stack.declare("", withKeeper()).up();
        await stack.ok("preview", "--expect-no-changes");
        for (const pid of keeperPidsUnder(stack.folder)) signalIfAlive(pid, "SIGKILL");
        expect(await stack.ok(...UP)).toContain("does not run");
        expect(keeperPidsUnder(stack.folder)).toHaveLength(2);

        const snapshot = join(stack.folder, "now.db");
        await command.ok("snapshot", "save", snapshot);
        const restore = `restore: { from: ${JSON.stringify(snapshot)} }`;
        const restored = await stack.declare(restore, withKeeper("paused: true")).up();
        expect(restored.clusterId).not.toBe(first.clusterId);
        expect((await command.json("status")).keepers.running).toMatchObject([{ name: "main", state: "paused" }]);

        await stack.declare(restore, withKeeper()).up();
        await wipeIn(stack)(restored.members[0]);
        await votesAgain(stack, restored, restored.members[0]);
        await Promise.all(restored.members.slice(1).map((member) => stack.kill(member)));
        expect(await command.exits(3, "status")).toMatch(/Keeper +main: unknown/);
        await stack.declare(restore).up();
        expect(keeperPidsUnder(stack.folder)).toEqual([]);
    });
});

test.concurrent("`etcd-cluster keep` heals from a kit, and stands still while it is paused", async (context) => {
    const stack = await Stack.create(context);
    const command = new Command(context, stack);
    const outputs = await stack.declare().up();
    const [, b, c] = outputs.members;
    await command.useKit();
    expect(await command.exits(2, "keep", "--without", "rebiuld")).toContain("Pass any of start, rejoin");
    expect(await command.exits(2, "keep", "--move-after", "5m")).toContain("only for pods");
    expect(await command.exits(2, "keep", "pause", "--name", "other", "--yes")).toContain("Leave out --name");
    await command.exits(4, "keep", "pause");
    await command.ok("keep", "pause", "--yes");

    await wipeIn(stack)(b);
    const keeper = command.start("keep", "--without", "defragment");
    await until("it has seen the pause", () => keeper.printed.stdout.includes('"state":"paused"'));
    expect(await command.exits(1, "status")).toMatch(/Keeper +keep: paused[^]*The keepers are paused, by /);
    expect(await command.exits(1, "doctor")).toContain("etcd-cluster keep resume");
    expect((await membersVia(stack, outputs, c)).map(({ id }) => id)).toContain(b.id);

    await command.ok("keep", "resume", "--yes");
    await votesAgain(stack, outputs, b);
    await until("it has logged that", () => keeper.printed.stdout.includes('"result":"done"'));
    keeper.child.kill("SIGTERM");
    const { code, stdout } = await keeper.ended;
    expect([code, entriesIn(stdout).at(-1).event]).toEqual([0, "stop"]);
    expect(await command.ok("status")).toMatch(/Keeper +none runs[^]*No keeper runs/);
});
