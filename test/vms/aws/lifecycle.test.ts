// This runs on a real account too, so it knows AWS only through the stack's state and the CLI.
import { expect, test } from "vitest";
import { expectNoSecrets } from "../../support/checks/secrets";
import { memberList, withClient } from "../../support/clients/client";
import { Ec2Stack } from "../../support/platforms/ec2-stack";
import { until } from "../../support/system/waiting";
import { UP } from "../../support/stack";

test("instances grow, shrink, are all replaced, reboot, are terminated and go, with no write lost", async (context) => {
    const stack = await Ec2Stack.create(context);
    const zones = () =>
        Object.fromEntries(stack.resources(":Volume").map(({ urn, outputs }) => [urn, outputs.availabilityZone]));

    const first = await stack.onEc2().up();
    const witness = stack.witness(first);
    const firstZones = zones();
    expect(new Set(Object.values(firstZones)).size).toBe(3);
    expectNoSecrets(stack);
    await stack.onEc2("size: 5").up();
    expect((await stack.onEc2().up()).members).toEqual(first.members);

    const old = first.members.map((member) => stack.instanceOf(member));
    stack.options = { instanceType: "t4g.small" };
    const replaced = await stack.onEc2().up();
    expect(stack.resources(":Instance").filter(({ id }) => old.includes(id))).toEqual([]);
    expect(zones()).toEqual(firstZones);
    expect(stack.cloud.stopped).toEqual([]);

    const [rebooted, terminated] = replaced.members;
    await stack.aws("ec2", "reboot-instances", "--instance-ids", stack.instanceOf(rebooted));
    await until(
        "it is back, with no run",
        () => withClient(rebooted.clientUrl, replaced, memberList).catch(() => false),
        300_000,
    );

    const instance = stack.instanceOf(terminated);
    await stack.aws("ec2", "terminate-instances", "--instance-ids", instance);
    await stack.aws("ec2", "wait", "instance-terminated", "--instance-ids", instance);
    expect(await stack.onEc2('timeouts: { start: "5s" }').fails(...UP)).toContain(
        `If ${instance} was terminated, \`pulumi up --refresh\` replaces it`,
    );
    const healed = await stack.onEc2().up("--refresh");
    expect(healed.members.map(({ id }, slot) => id === replaced.members[slot].id)).toEqual([true, false, true]);

    await witness.verify(healed.clientUrls);
    await stack.destroy();
});
