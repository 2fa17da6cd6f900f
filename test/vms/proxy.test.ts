import { expect, test } from "vitest";
import { withClient } from "../support/clients/client";
import { Ec2Stack } from "../support/platforms/ec2-stack";
import { HostStack } from "../support/platforms/host-stack";
import { replaceMembersBehindProxies, upWithProxy, withProxy } from "../support/stories/proxy-story";
import { until } from "../support/system/waiting";

test("a proxy on a host keeps its clients while the members move, and finds them after a reboot", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a b");
    // It shares its host with the first member, and is then the only thing there.
    const after = withProxy(`platform: ${stack.hosts("a")}`);
    const outputs = await replaceMembersBehindProxies(context, stack, (first) => {
        stack.platform = stack.hosts(first ? "b" : "a");
        stack.declare("", { after });
    });
    await stack.machines.a.reboot();
    await until("it serves again", () =>
        withClient(outputs.proxy.clientUrls[0], outputs, (etcd) => etcd.get("key").exec()).catch(() => false),
    );
    await stack.destroy();
});

test("proxies on EC2 have instances with no volume, may reach the members, and are behind their own balancer", async (context) => {
    const stack = await Ec2Stack.create(context);
    const { cloud } = stack;
    stack.options = { endpoint: { type: "nlb" } };
    stack.onEc2().declare("size: 1", { after: withProxy("size: 1") });
    const outputs = await upWithProxy(stack);
    const [member, proxy] = [outputs.members[0].name, outputs.proxy.names[0]].map((name) =>
        cloud.all("Instance").find(({ tags }) => tags.EtcdMember === name)!,
    );
    expect(cloud.all("Volume")).toHaveLength(1);
    expect(cloud.all("SecurityGroupIngressRule")).toContainEqual(
        expect.objectContaining({
            securityGroupId: member.vpcSecurityGroupIds[0],
            referencedSecurityGroupId: proxy.vpcSecurityGroupIds[0],
            fromPort: 2379,
        }),
    );
    expect(
        cloud
            .all("TargetGroup")
            .map(({ healthCheck }) => healthCheck.path)
            .sort(),
    ).toEqual(["/proxy/health", "/readyz"]);
    expect(outputs.proxy.endpoint).toMatch(/^https:/);
    const { arn } = cloud.all("TargetGroup").find(({ healthCheck }) => healthCheck.path === "/proxy/health")!;
    expect(stack.endpoints.addresses(arn)).toEqual([proxy.privateIp]);
    await stack.ok("preview", "--expect-no-changes");
    await stack.destroy();
});
