import { expect, test } from "vitest";
import { Ec2Stack } from "../support/platforms/ec2-stack";
import { HostStack } from "../support/platforms/host-stack";

test("the example for hosts runs as written", async (context) => {
    const stack = await HostStack.create(context);
    await Promise.all([stack.boot("a b c"), stack.useExample("hosts")]);
    const addresses = Object.entries(stack.machines).flatMap(([name, { address }]) => [
        "--plaintext",
        `hosts.${name}=${address}`,
    ]);
    await stack.ok(
        "config",
        "set-all",
        "--path",
        ...addresses,
        "--plaintext",
        "user=ops",
        "--secret",
        `privateKey=${stack.key.privateKey}`,
    );
    expect(await stack.ok("preview")).toContain("start the cluster on main-a (new)");
    expect((await stack.up()).members).toHaveLength(3);
    await stack.destroy();
});

test("the example for AWS runs as written, through SSM and with no port open but etcd's and its keeper's", async (context) => {
    const stack = await Ec2Stack.create(context);
    await stack.useExample("aws");
    await stack.ok("config", "set", "subnetIds", '["subnet-a", "subnet-b", "subnet-c"]');
    await stack.ok("config", "set", "clientCidr", "10.20.0.0/16");
    expect(await stack.ok("preview")).toContain("start the cluster on main-0 (new)");
    expect((await stack.up()).endpoint).toMatch(/^https:.*\.elb\.invalid:2379$/);
    expect(stack.endpoints.addresses()).toHaveLength(3);
    expect(stack.calls).toContain("eu-west-1 ssm start-session");
    expect(new Set(stack.cloud.all("SecurityGroupIngressRule").map(({ fromPort }) => fromPort))).toEqual(
        new Set([22, 2379, 2380, 2381]),
    );
    await stack.destroy();
});
