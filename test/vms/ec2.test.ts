import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { withClient } from "../support/clients/client";
import { Ec2Stack } from "../support/platforms/ec2-stack";
import type { Outputs } from "../support/stack";

/** Writes through the endpoint, on a new connection each time, until it is stopped. Returns how each write went. */
function writeThrough(stack: Ec2Stack, outputs: Outputs) {
    let running = true;
    const writing = (async () => {
        const sentToNobody: string[] = [];
        let written = 0;
        for (let turn = 0; running; turn++) {
            const addresses = stack.endpoints.addresses();
            const reach = async () => `${addresses[turn % addresses.length]}:2379`;
            await withClient(outputs.endpoint!, { ...outputs, reach }, (etcd) => etcd.put("k").value("v")).then(
                () => written++,
                // A write may be dropped while leadership moves.
                (error) => /No connection established/.test(error.message) && sentToNobody.push(error.message),
            );
            await sleep(200);
        }
        return { written, sentToNobody };
    })();
    return () => ((running = false), writing);
}

test("a cluster moves from hosts to EC2, and then only a deliberate change replaces a node", async (context) => {
    const stack = await Ec2Stack.create(context);
    const { cloud, endpoints } = stack;
    await stack.boot("a b c");
    const onHosts = await stack.on("a b c").up();
    const witness = stack.witness(onHosts);

    const range = { cidrBlocks: ["10.20.0.0/16"] };
    stack.options = {
        peers: range,
        endpoint: { type: "nlb" },
        ssh: { via: "instance-connect", from: { securityGroupIds: ["sg-e1ce"] } },
    };
    const moved = await stack.onEc2().up();
    expect(moved.clusterId).toBe(onHosts.clusterId);
    expect(await stack.traces("a")).toBe("");
    expect(stack.calls).toContain("eu-west-1 ec2-instance-connect open-tunnel");

    const [instance] = cloud.all("Instance");
    expect(instance).toMatchObject({ associatePublicIpAddress: false, metadataOptions: { httpTokens: "required" } });
    expect(cloud.all("Volume")[0]).toMatchObject({ encrypted: true, type: "gp3" });
    expect([...new Set(cloud.all("Instance").map(({ userData }) => userData))]).toEqual([
        expect.stringMatching(/^#cloud-config\n(?!.*PRIVATE).{100,400}\n$/),
    ]);
    const [own] = instance.vpcSecurityGroupIds;
    const openTo = (port: number) =>
        cloud
            .all("SecurityGroupIngressRule")
            .filter((rule) => rule.securityGroupId === own && rule.fromPort === port)
            .map((rule) => rule.cidrIpv4 ?? rule.referencedSecurityGroupId)
            .sort();
    expect([openTo(2380), openTo(22)]).toEqual([["10.20.0.0/16", own], ["sg-e1ce"]]);
    expect(openTo(2379)).toEqual(["10.20.0.1/32", ...[own, cloud.all("LoadBalancer")[0].securityGroups[0]].sort()]);

    // AWS reads back other values than it was given, and has a newer image.
    await stack.ok("preview", "--expect-no-changes");
    for (const volume of cloud.all("Volume")) Object.assign(volume, { iops: 3100, kmsKeyId: "arn:key" });
    for (const each of cloud.all("Instance")) each.rootBlockDevice.iops = 100;
    cloud.newestAmi = "ami-02";
    stack.options = {
        ...stack.options,
        peers: undefined,
        subnetIds: ["subnet-c", "subnet-a2", "subnet-b", "subnet-a"],
        volume: { size: 2 },
        tags: { team: "a" },
    };
    expect(await stack.onEc2().up("--refresh")).toEqual(moved);
    expect(openTo(2380)).toEqual([own]);

    const stop = writeThrough(stack, moved);
    witness.takeVoterCounts();
    endpoints.changes.length = 0;
    stack.options = { ...stack.options, ami: "ami-02" };
    const replaced = await stack.onEc2().up();
    const { written, sentToNobody } = await stop();
    expect(sentToNobody).toEqual([]);
    expect(written).toBeGreaterThan(20);
    expect(endpoints.changes).toMatchObject(
        Array(3)
            .fill([
                { listed: true, serving: true },
                { listed: false, serving: true, others: 3 },
            ])
            .flat(),
    );
    expect(new Set(witness.takeVoterCounts())).toEqual(new Set([3, 4]));
    expect(cloud.stopped).toEqual([]);
    await witness.verify(replaced.clientUrls);
    await stack.destroy();
});

test("Route 53 records follow the members, through a bastion, and a volume with data is never formatted", async (context) => {
    const stack = await Ec2Stack.create(context);
    await stack.boot("jump");
    const bastion = { address: stack.machines.jump.address, user: "ops", privateKey: stack.key.privateKey };
    stack.options = {
        ssh: { via: "bastion", bastion, from: { cidrBlocks: [`${bastion.address}/32`] } },
        endpoint: { type: "route53", zoneId: "Z1", name: "etcd.example.invalid" },
    };
    const first = await stack.onEc2("size: 1").up();
    const stop = writeThrough(stack, first);
    const second = await stack.onEc2(`size: 1, replace: ["${first.members[0].name}"]`).up();
    expect(await stop()).toMatchObject({ sentToNobody: [], written: expect.toSatisfy((count) => count > 20) });
    expect(stack.endpoints.addresses()).toEqual([new URL(second.clientUrls[0]).hostname]);

    // The volume meets an instance that has never seen it.
    const grown = await stack.onEc2("size: 3").up();
    const machineOf = (outputs: Outputs) => stack.cloud.machines.get(stack.instanceOf(outputs.members[2]))!;
    await machineOf(grown).run("echo kept >/var/lib/etcdvolume/marker; sync -f /var/lib/etcdvolume");
    await stack.cloud.delete(stack.instanceOf(grown.members[2]));
    const healed = await stack.up("--refresh");
    expect(await machineOf(healed).run("cat /var/lib/etcdvolume/marker")).toBe("kept\n");
    expect(stack.endpoints.records.size).toBe(3);

    // Nor does an instance that is gone hold up a destroy.
    await stack.cloud.delete(stack.instanceOf(healed.members[0]));
    await stack.destroy();
});
