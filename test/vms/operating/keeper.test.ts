import { expect, test } from "vitest";
import { expectNoSecrets } from "../../support/checks/secrets";
import { Command } from "../../support/command";
import { Ec2Stack } from "../../support/platforms/ec2-stack";
import { HostStack } from "../../support/platforms/host-stack";
import { UP } from "../../support/stack";
import { healWithNobodyWatching, votesAgain, withKeeper } from "../../support/stories/keeper";

const UNIT = "$(basename /etc/systemd/system/etcd-2380-*.service)";
const WIPE = `systemctl stop ${UNIT}; rm -rf "$(sed -n 's/^  "data-dir": "\\(.*\\)",/\\1/p' /etc/etcd-2380-*/etcd.json)"`;
const KEYS = "cat /home/*/.ssh/authorized_keys";

test("a Keeper heals machines with nobody watching, with a key of its own", async (context) => {
    const stack = await HostStack.create(context);
    const command = new Command(context, stack);
    await stack.boot("a b c d");
    const { a, b, c, d } = stack.machines;
    const keysBefore = await c.run(KEYS);
    const declare = (hosts: string, args = "") => {
        stack.platform = stack.hosts(hosts);
        return stack.declare(args, withKeeper('metricsHost: "0.0.0.0"'));
    };
    const outputs = await declare("a b c", 'certificates: { lifetime: "3m" }').up();
    const machineOf = ({ name }: { name: string }) => stack.machines[name.split("-")[1]];
    const bed = {
        stack,
        command,
        wipe: (member: { name: string }) => machineOf(member).run(WIPE),
        stop: (member: { name: string }) => machineOf(member).run(`systemctl stop ${UNIT}`),
        killKeeper: () => a.run("systemctl kill -s KILL 'etcd-keeper-*'"),
        lives: () => Promise.all([a, b, c].map((machine) => machine.run("systemctl show -p MainPID 'etcd-*.service'"))),
    };
    await healWithNobodyWatching(bed, outputs, 180_000);
    const { metricsUrl } = outputs as typeof outputs & { metricsUrl: string };
    expect(await (await fetch(metricsUrl)).text()).toContain("etcd_keeper_state{");
    expect(await a.run("cat /etc/etcd-keeper-*/kit.json")).not.toContain(stack.key.privateKey.split("\n")[3]);
    expectNoSecrets(stack);

    // The keeper's own machine leaves, so the keeper moves.
    const moved = await declare("b c d").up();
    expect([await stack.traces("a"), await a.run(KEYS)]).toEqual(["", keysBefore]);
    await b.reboot();
    await d.run(WIPE);
    await votesAgain(stack, moved, moved.members[2]);

    await c.run("sed -i /etcd-keeper/d /home/*/.ssh/authorized_keys");
    expect(await stack.ok(...UP)).toContain("is not as it was installed");
    await stack.ok("preview", "--expect-no-changes");
    await stack.destroy();
    expect(await c.run(KEYS)).toBe(keysBefore);
});

test("a Keeper heals EC2 instances, and has no login to AWS", async (context) => {
    const stack = await Ec2Stack.create(context);
    stack.options = { endpoint: { type: "nlb" } };
    const outputs = await stack.onEc2().declare("", withKeeper()).up();
    const [own] = stack.cloud.all("Instance")[0].vpcSecurityGroupIds;
    expect(stack.cloud.all("SecurityGroupIngressRule").filter(({ fromPort }) => fromPort === 22)).toMatchObject([
        { securityGroupId: own, referencedSecurityGroupId: own },
    ]);
    const [first, , last] = outputs.members.map((member) => stack.cloud.machines.get(stack.instanceOf(member))!);
    expect(await first.run("cat /etc/etcd-keeper-*/kit.json")).not.toMatch(/AWS_|proxyCommand/);
    await last.run(WIPE);
    await votesAgain(stack, outputs, outputs.members[2]);
    expect(await stack.ok(...UP)).not.toMatch(/step \d+ of/);
    await stack.destroy();
});
