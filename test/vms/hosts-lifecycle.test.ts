import { expect, test } from "vitest";
import { memberList, withClient } from "../support/clients/client";
import { HostStack } from "../support/platforms/host-stack";
import { until } from "../support/system/waiting";
import { UP } from "../support/stack";

const SLOW_START = `mkdir /etc/systemd/system/etcd-.service.d; printf '[Service]\\nExecStartPre=/bin/sleep 60\\n' >/etc/systemd/system/etcd-.service.d/slow.conf`;

test("hosts grow, shrink, are all replaced, reboot, lose power and are left clean, with no write lost", async (context) => {
    const stack = await HostStack.create(context);
    const { machines } = stack;
    await stack.boot("n1=2 n10=21 n11=22 x y z");
    const hostsOf = ({ members }: { members: { name: string }[] }) => members.map(({ name }) => name.split("-")[1]);

    const first = await stack.on("n1 n10 n11").up();
    const witness = stack.witness(first);
    expect(await machines.n1.logins()).toBe(1);
    expect(await machines.n1.run("stat -c %U $(dirname $(grep -lx etcd /proc/*/comm))")).toMatch(/^etcd-2380-\w{6}\n$/);
    await stack.on("n11 n1 n10").ok("preview", "--expect-no-changes");

    const grown = await stack.on("n1 n10 n11 x y").up();
    // One host's name and address begin those of the next two.
    const shrunk = await stack.on("n10 n11 x").up();
    expect(shrunk.members).toEqual(grown.members.slice(1, 4));
    expect([await stack.traces("n1"), await stack.traces("y")]).toEqual(["", ""]);
    witness.takeVoterCounts();

    await machines.y.run(SLOW_START);
    const interrupted = stack.on("n1 y z").start(...UP);
    await until(
        "the slow joiner's turn has come",
        () => /wait for main-y-\w+ to catch up/.test(interrupted.printed.output),
        180_000,
    );
    interrupted.child.kill("SIGKILL");
    await interrupted.ended;
    await stack.ok("cancel", "--yes");
    const voters = (await withClient(shrunk.clientUrls[0], shrunk, memberList)).filter(({ isLearner }) => !isLearner);
    expect(voters).toMatchObject(shrunk.members);
    const replaced = await stack.up();
    expect(hostsOf(replaced)).toEqual(["n1", "y", "z"]);
    expect(new Set(witness.takeVoterCounts())).toEqual(new Set([3, 4]));

    await machines.z.reboot();
    await until("it is back, with no run", () =>
        withClient(replaced.clientUrls[2], replaced, memberList).catch(() => false),
    );
    const rebuilt = await stack.on("n1 y z", `replace: ["${replaced.members[2].name}"]`).up();
    expect(rebuilt.members.map(({ id }, slot) => id === replaced.members[slot].id)).toEqual([true, true, false]);
    expect(rebuilt.clientUrls).toEqual(replaced.clientUrls);

    await machines.z.powerOff();
    const lost = rebuilt.members[2].name;
    expect(await stack.on("n1 y x").fails(...UP)).toContain(`PULUMI_ETCD_FORCE_DELETE=${lost}`);
    machines.z.powerOn();
    await machines.z.ready();
    const healed = await stack.up();
    expect(hostsOf(healed)).toEqual(["n1", "x", "y"]);

    await witness.verify(healed.clientUrls);
    await stack.destroy();
});
