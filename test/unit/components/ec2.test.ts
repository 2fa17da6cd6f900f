// What `ec2()` declares for what AWS tells it, and what its plan makes of that.
import * as pulumi from "@pulumi/pulumi";
import { waitForRPCs } from "@pulumi/pulumi/runtime/settings";
import { expect, test } from "vitest";
import { ec2, type Ec2Args } from "../../../aws";
import { Run } from "../../../dynamic-providers/host/run";
import { ec2Plan } from "../../../dynamic-providers/platforms/ec2-plan";
import policy from "../../../examples/aws/policy.json";
import { Cluster } from "../../../index";
import { mockResource } from "../../../testing";
import { Cloud, type Properties } from "../../support/aws/cloud";
import type { Cleanup } from "../../support/system/scratch";

const SUBNETS = ["subnet-a", "subnet-b", "subnet-c"];
let clusters = 0;

/** `account` overrides the facts of the stand-in for AWS. Returns the inputs of the first resource of each kind. */
async function declare(context: Cleanup, args: Partial<Ec2Args> = {}, account: Partial<Cloud> = {}) {
    const cloud = Object.assign(new Cloud(context), account);
    const inputs: Record<string, Properties> = {};
    await pulumi.runtime.setMocks({
        newResource(resource) {
            inputs[resource.type.split(":").at(-1)!] ??= resource.inputs;
            const { id, state } = mockResource(resource);
            return { id, state: { ...state, privateIp: "10.0.0.1" } };
        },
        call({ token, inputs }) {
            try {
                return cloud.lookUp(token.split(":").at(-1)!, inputs);
            } catch (error) {
                // The SDK reads it as an error of gRPC.
                throw Object.assign(error as Error, { details: (error as Error).message });
            }
        },
    });
    const platform = ec2({ subnetIds: SUBNETS, ...args });
    const { clusterId } = new Cluster(`ec2-${++clusters}`, { size: 1, platform, backup: false });
    await new Promise((resolve) => clusterId.apply(resolve));
    await waitForRPCs();
    return inputs;
}

/** Plans for three members. */
async function plan({ Ec2Plan }: Record<string, Properties>, olds: Properties = {}) {
    const warnings: string[] = [];
    const run = new Run({ log: (_kind, line) => warnings.push(line) });
    const state: Properties = await ec2Plan.check!(olds, { ...Ec2Plan, size: 3 }, run);
    return { state, warnings };
}

const DEFAULT_VPC = { isDefaultVpc: true, wayOut: { gatewayId: "igw-1" } };

test.for<[string, Partial<Cloud>, Partial<Ec2Args>, "private" | "public" | "cut off"]>([
    ["a subnet with a NAT gateway", {}, {}, "private"],
    ["a default VPC", DEFAULT_VPC, {}, "public"],
    ["a default VPC with a NAT gateway", { isDefaultVpc: true }, {}, "private"],
    ["a default VPC with endpoints", { ...DEFAULT_VPC, hasSsmEndpoint: true }, {}, "private"],
    ["a default VPC that is reached directly", DEFAULT_VPC, { ssh: { via: "direct", from: {} } }, "private"],
    ["a subnet with only endpoints", { wayOut: undefined, hasSsmEndpoint: true }, {}, "private"],
    ["a subnet with no way out", { wayOut: undefined }, {}, "cut off"],
    ["a public subnet of another VPC", { wayOut: DEFAULT_VPC.wayOut }, {}, "cut off"],
])("an instance in %s has the address that it needs to reach SSM", async ([, account, args, way], context) => {
    const declared = await declare(context, args, account);
    expect(declared.Instance.associatePublicIpAddress).toBe(way === "public");
    const { state, warnings } = await plan(declared);
    expect(warnings).toEqual(way === "cut off" ? [expect.stringMatching(/subnet-a, subnet-b, subnet-c.*NAT/)] : []);
    expect((await plan(declared, state)).warnings).toEqual([]);
});

test("a zone that lacks the instance type is refused, unless its instance already runs", async (context) => {
    const running = (await plan(await declare(context))).state;
    const account = { zonesWithTypes: ["a", "c"] };
    const lacking = await declare(context, {}, account);
    await expect(plan(lacking)).rejects.toThrow(/`instanceType` is "m7g.large".* eu-west-1b.* subnet-b .*`subnetIds`/);
    expect((await plan(lacking, running)).state.slots).toEqual(running.slots);
    const retyped = await declare(context, { instanceType: "t4g.small" }, account);
    await expect(plan(retyped, running)).rejects.toThrow('`instanceType` is "t4g.small"');
});

test("only a cluster that has no image yet needs the default one to be found", async (context) => {
    const running = (await plan(await declare(context))).state;
    const ended = await declare(context, {}, { newestAmi: undefined });
    expect((await plan(ended, running)).state.ami).toBe("ami-01");
    await expect(plan(ended)).rejects.toThrow(/no results.*Pass `ami`/);
});

test("the root volume has the instance's tags", async (context) => {
    const { Instance } = await declare(context, { tags: { team: "a" } });
    expect(Instance.rootBlockDevice.tags).toEqual({ ...Instance.tags, team: "a" });
});

test("removing `instanceProfile` warns that the instances keep it, unless the default takes its place", async (context) => {
    const ssh = { via: "direct", from: {} } as const;
    const running = (await plan(await declare(context, { ssh, instanceProfile: "ours" }))).state;
    const without = await declare(context, { ssh });
    expect((await plan(without, running)).warnings).toEqual([expect.stringMatching(/keep .*"ours".*`replace`/)]);
    expect((await plan(without)).warnings).toEqual([]);
    expect((await plan(await declare(context), running)).warnings).toEqual([]);
});

test("the wait for a new instance depends on the route, unless it is set", async (context) => {
    const patienceWith = async (ssh: Ec2Args["ssh"]) => (await declare(context, { ssh })).SshHost.patienceMs;
    expect(await patienceWith({})).toBe(35 * 60_000);
    expect(await patienceWith({ timeout: "90s" })).toBe(90_000);
    expect(await patienceWith({ via: "direct", from: {} })).toBeUndefined();
});

test.for([
    ["SessionChannel", "ssm:ResumeSession"],
    ["LoadBalancer", "ec2:GetSecurityGroupsForVpc"],
])("the policy's statement %s allows %s, which is called on our behalf", ([name, action]) => {
    expect(policy.Statement.find(({ Sid }) => Sid === name)?.Action).toContain(action);
});
