import { expect, test } from "vitest";
import { withClient } from "../../support/clients/client";
import { Command } from "../../support/command";
import { HostStack } from "../../support/platforms/host-stack";
import { leaderOf, lookAround, maintainLeader } from "../../support/stories/operating";

const hostOf = (member: string) => member.split("-")[1];
const PIDS = "grep -lx etcd /proc/*/comm 2>/dev/null || true";

test("etcd-cluster works on machines, and `each` reboots them with no lost write and no election by timeout", async (context) => {
    const stack = await HostStack.create(context);
    const command = new Command(context, stack);
    await stack.boot("a b c");
    const machines = Object.values(stack.machines);
    const outputs = await stack.on("a b c").up();
    await command.useKit();
    await lookAround(command, outputs);
    await maintainLeader(
        { stack, command, outputs },
        (args) => stack.on("a b c", args),
        async (name) => {
            expect(await stack.machines[hostOf(name)].run(PIDS)).toBe("");
        },
    );

    const term = async () =>
        Number(
            await withClient(
                outputs.clientUrls[0],
                outputs,
                async (etcd) => (await etcd.maintenance.status()).raftTerm,
            ),
        );
    const witness = stack.witness(outputs);
    // The second asks for its reboot from the background, after the command itself has ended.
    for (const line of ["reboot", "(sleep 3; reboot) >/dev/null 2>&1 &"]) {
        const [before, leader] = [await term(), await leaderOf(command)];
        for (const machine of machines) await machine.run("touch /run/not-rebooted");
        const output = await command.ok("each", "--yes", "--", `echo "$ETCD_MEMBER" >>/var/patched; ${line}`);
        for (const machine of machines) await machine.run("test ! -e /run/not-rebooted");
        // One handover raises the term by one. Any election by timeout would raise it further.
        expect([await term(), output.match(/step \d+ of \d+: move leadership/g)?.length]).toEqual([before + 1, 1]);
        expect(await leaderOf(command)).not.toBe(leader);
    }
    for (const { name } of outputs.members)
        expect(await stack.machines[hostOf(name)].run("cat /var/patched")).toBe(`${name}\n${name}\n`);

    const late = ["each", "--yes", "--member", "a", "--timeout", "2s", "--", "until [ -e /run/go ]; do sleep 1; done"];
    expect(await command.exits(1, ...late)).toContain("[command-failed]");
    expect(await command.exits(1, "each", "--yes", "--", "true")).toContain("a process of the command still runs");
    await stack.machines.a.run("touch /run/go; while systemctl -q is-active 'etcd-*.scope'; do sleep 0.1; done");

    const output = await command.exits(1, "each", "--yes", "--timeout", "15s", "--", "poweroff");
    expect(output).toMatch(/\[not-back\][^]*No other member was stopped/);
    expect(output.match(/step \d+ of \d+: run the command/g)).toHaveLength(1);
    const off = stack.machines[hostOf(/\[not-back\] (\S+)/.exec(output)![1])];
    off.powerOn();
    await off.ready();
    await stack.up();
    await witness.verify(outputs.clientUrls);
    await stack.destroy();
});
