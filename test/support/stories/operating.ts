// What an operator does with `etcd-cluster`, the same on every platform.
import { expect } from "vitest";
import { followAdvice } from "../advice";
import type { Command } from "../command";
import { until } from "../system/waiting";
import { UP, type Outputs, type Stack } from "../stack";

export async function statesOf(command: Command): Promise<Record<string, string>> {
    const { members } = await command.json("status");
    return Object.fromEntries(members.map(({ name, state }) => [name, state]));
}

export async function leaderOf(command: Command) {
    return Object.entries(await statesOf(command)).find(([, state]) => state === "leader")![0];
}

export async function lookAround(command: Command, outputs: Outputs) {
    const status = await command.json("status");
    expect(status).toMatchObject({ code: 0, state: "healthy", clusterId: outputs.clusterId, problems: [] });
    expect(status.members).toMatchObject(
        outputs.members.map(({ name, id }) => ({ name, id, version: outputs.version })),
    );
    expect(status.members.map(({ state }) => state).sort()).toEqual(["follower", "follower", "leader"]);

    // Text that a shell would act on.
    const value = "$(x) `y` 'z' \"; --help";
    await command.ok("ctl", "--", "put", "/night/key", value);
    expect(await command.ok("ctl", "--", "get", "/night/key", "--print-value-only")).toBe(`${value}\n`);
    expect(await command.ok("ctl", "--", "version")).toContain(`etcdctl version: ${outputs.version}`);

    const [{ name }] = outputs.members;
    expect(await command.ok("logs", name, "-n", "1000")).toContain(`"name":"${name}"`);
    expect((await command.ok("logs", name, "-n", "3")).trim().split("\n")).toHaveLength(3);
    const following = command.start("logs", name, "-f", "-n", "1");
    await until("the log has begun", () => following.printed.stdout);
    await command.ok("ctl", "--", "role", "add", "seen-in-the-log");
    await until("the new line has come", () => following.printed.stdout.includes("seen-in-the-log"));
    following.child.kill("SIGINT");
    await following.ended;
}

/** `declare` writes the program with these arguments. `whileOut` checks what is particular to the platform. */
export async function maintainLeader(
    { stack, command, outputs }: { stack: Stack; command: Command; outputs: Outputs },
    declare: (args: string) => unknown,
    whileOut: (name: string) => Promise<unknown>,
) {
    const witness = stack.witness(outputs);
    const name = await leaderOf(command);
    const other = outputs.members.find((member) => member.name !== name)!.name;
    expect(await command.ok("maintenance", "start", name, "--yes")).toMatch(/It is safe[^]*move leadership/);
    expect(await command.json("status")).toMatchObject({ code: 0, survives: "no loss" });
    await stack.ok(...UP);
    await whileOut(name);
    expect(await statesOf(command)).toMatchObject({ [name]: "maintenance" });
    expect(await command.exits(1, "restart", other, "--yes")).toContain("[in-maintenance]");
    expect(await command.exits(1, "maintenance", "start", other, "--yes")).toContain("[in-maintenance]");

    declare('settings: { "snapshot-count": 5000 }');
    await followAdvice("in-maintenance", {
        meet: async () => Promise.reject(new Error(await stack.fails(...UP))),
        advice: /run `etcd-cluster (maintenance end \S+)`/,
        async follow([, words]) {
            await command.ok(...words.split(" "), "--yes");
            await stack.ok(...UP);
        },
        expectHealthy: () => stack.expectLive(outputs),
    });
    await witness.verify(outputs.clientUrls);
}
