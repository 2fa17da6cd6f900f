import { expect, test } from "vitest";
import { withClient } from "../../support/clients/client";
import { Command } from "../../support/command";
import { Ec2Stack } from "../../support/platforms/ec2-stack";
import { HostStack } from "../../support/platforms/host-stack";
import { expectEventually } from "../../support/system/waiting";
import { UP } from "../../support/stack";
import { expectShutOut, mark, reclaiming, RESOURCES, STEPS, upKilledAtEach } from "../../support/stories/reclaim";

const PIDS = "grep -lx etcd /proc/*/comm 2>/dev/null || true";

test("hosts are reclaimed in place, though the run is killed after each resource, and keep their pinned keys", async (context) => {
    const stack = await HostStack.create(context);
    const command = new Command(context, stack);
    await stack.boot("a b c d");
    const old = await stack.on("a b c").up();
    const [expectSame, kit] = [await mark(stack, old), await command.saveKit()];
    const lives = () => Promise.all(Object.values(stack.machines).map((machine) => machine.run(PIDS)));
    const [before, witness] = [await lives(), stack.witness(old)];

    await stack.add("second");
    stack.own = { c: { address: stack.machines.d.address } };
    expect(await stack.on("a b c", reclaiming(kit)).fails("preview")).toMatch(
        /reclaim-mismatch[^]*The peerUrl of main-c/,
    );
    stack.own = {};
    stack.transcript = "";
    expect((await upKilledAtEach(stack.on("a b c", reclaiming(kit)), RESOURCES)).length).toBeGreaterThanOrEqual(3);
    expect(stack.transcript).not.toContain("trusted from now on");
    expect((await expectSame()).members).toEqual(old.members);
    expect(await expectShutOut(stack, () => stack.on("a b c"))).toContain("pulumi stack rm --force");
    await stack.ok("stack", "rm", "--force", "--yes", "test");
    expect(await lives()).toEqual(before);

    const moved = await stack.on("a b d").up();
    await witness.verify(moved.clientUrls);
    await stack.destroy();
});

test("on EC2, a reclaim moves to new instances behind the old load balancer, and maintenance drains one", async (context) => {
    const stack = await Ec2Stack.create(context);
    const command = new Command(context, stack);
    const { cloud, endpoints } = stack;
    stack.options = { endpoint: { type: "nlb" } };
    const old = await stack.onEc2().up();
    const [expectSame, kit] = [await mark(stack, old), await command.saveKit()];
    const [witness, made] = [stack.witness(old), [...cloud.resources.keys()]];
    const [{ arn: oldGroup }] = cloud.all("TargetGroup");
    const [oldFirewall] = cloud.all("Instance")[0].vpcSecurityGroupIds;
    const addressesOf = (urls: string[]) => urls.map((url) => new URL(url).hostname).sort();

    await stack.add("second");
    const preview = await stack.onEc2(reclaiming(kit)).ok("preview");
    expect(made.filter((id) => !preview.includes(` ${id}\n`))).toEqual([]);
    endpoints.changes.length = 0;
    expect((await upKilledAtEach(stack, STEPS)).length).toBeGreaterThanOrEqual(5);
    const moved = await expectSame();
    expect(endpoints.changes.filter(({ listed, others }) => !listed && others < 3)).toEqual([]);
    await expectEventually(async () => endpoints.addresses(oldGroup).sort(), addressesOf(moved.clientUrls));
    const reach = async () => `${endpoints.addresses(oldGroup)[0]}:2379`;
    await withClient(old.endpoint!, { ...old, reach }, (etcd) => etcd.get("kept").exec());
    expect(cloud.all("Instance").every(({ vpcSecurityGroupIds }) => vpcSecurityGroupIds.includes(oldFirewall))).toBe(
        true,
    );
    await expectShutOut(stack, () => stack.onEc2());
    expect(made.filter((id) => !cloud.resources.has(id))).toEqual([]);

    await stack.onEc2().ok(...UP);
    for (const id of made.toSorted((a, b) => Number(b.startsWith("i-")) - Number(a.startsWith("i-"))))
        await cloud.delete(id);
    expect(cloud.stopped).toEqual([]);

    const { arn: group } = cloud.all("TargetGroup")[0];
    endpoints.changes.length = 0;
    await command.ok("maintenance", "start", "main-0", "--yes");
    expect(endpoints.addresses(group).sort()).toEqual(addressesOf(moved.clientUrls.slice(1)));
    await command.ok("maintenance", "end", "main-0", "--yes");
    expect(endpoints.changes).toMatchObject([
        { listed: false, serving: true },
        { listed: true, serving: true },
    ]);
    expect(await command.ok("logs", "main-0")).toContain("ready to serve");
    await witness.verify(moved.clientUrls);
    await stack.destroy();
});
