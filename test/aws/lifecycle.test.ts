// One stack's life on the real provider. Each test goes on from where the one before it ended.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { dnsName } from "../../dynamic-providers/platforms/dns-name";
import { RULES } from "../support/aws/differences";
import { inventory } from "./bed/account";
import { startBed, type Bed } from "./bed/bed";
import { list, nodesOf, openTunnel } from "./drivers";
import { declareForms, type Stage } from "./forms";
import { NOT_CAUSED, passing, SHIPPED, withoutEachAction, withUnmetConditions } from "./permissions/policy";
import { requestsOf } from "./permissions/requests";
import { refusedBy } from "./permissions/simulator";
import { kindOf } from "./program";
import { TerraformStack } from "./stack";
import { disagreements, withOneMistake, type Comparison } from "./stand-in";
import type { Verdict } from "./terraform/cli";
import { probe } from "./terraform/probes";
import { isAws } from "./terraform/translate";

let bed: Bed;
let stack: TerraformStack;
let atFirst: string[];
const compared: Comparison[] = [];
const cleanups: (() => unknown)[] = [];

beforeAll(async () => {
    bed = await startBed({ onTestFinished: (cleanUp) => void cleanups.unshift(cleanUp as () => unknown) });
    stack = new TerraformStack(bed);
    atFirst = await inventory(bed.moto, bed.account);
});

afterAll(async () => {
    for (const cleanUp of cleanups) await cleanUp();
});

afterEach(() => expect(bed.relay.faults.splice(0)).toEqual([]));

/** Returns the addresses that the plan treats in each way. */
async function up(stage: Stage) {
    const { plan, comparisons } = await stack.up(() => declareForms(bed.account, stage));
    compared.push(...comparisons);
    expect.soft(disagreements(comparisons)).toEqual([]);
    expect.soft(await stack.workspace.ok("plan"), "the plan after a refresh").toEqual({});
    const treated: Partial<Record<Verdict, string[]>> = {};
    for (const address of Object.keys(plan).sort()) (treated[plan[address]] ??= []).push(address);
    return treated;
}

const nodeOf = (cluster: string) => nodesOf(stack.resources).find(({ node }) => node.name.startsWith(`${cluster}-0`))!;

describe("the provider", () => {
    test("creates every kind of resource that `ec2()` can declare, and answers every kind of lookup", async () => {
        expect(Object.keys(await up("new"))).toEqual(["create"]);

        const folder = join(import.meta.dirname, "../../components/platforms/ec2");
        const source = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
        const imported = [...source.join().matchAll(/"@pulumi\/aws\/(\w+\/\w+)"/g)].map(([, module]) => module);
        const tokens = [
            ...stack.resources.filter(isAws).map(({ type }) => type),
            ...bed.lookups.all.map(({ token }) => token),
        ];
        expect(new Set(tokens.map((token) => token.split(":")[1]))).toEqual(new Set(imported));

        // The program catches these errors, so a lookup that is always refused would go unnoticed.
        expect(bed.lookups.all.flatMap(({ error }) => error ?? [])).toEqual(["no matching EC2 VPC Endpoint found"]);
        const withAddress = Object.entries(stack.workspace.values()).filter(([, values]) => values.public_ip);
        expect(withAddress.map(([address]) => address)).toEqual(["aws_instance.public-0"]);
    });

    test("agrees with the stand-in on a change of each single property", async () => {
        const probes = await probe(bed.workspace("probes"), stack.resources.filter(isAws), stack.workspace.state);
        compared.push(...probes);
        expect(disagreements(probes)).toEqual([]);
    });

    test.for(["balanced", "proxy", "named"])("has made an endpoint for %s that the driver can use", async (name) => {
        expect([await list(nodeOf(name), true), await list(nodeOf(name), false)]).toEqual([true, false]);
    });

    test.for([
        ["public", "ssmmessages:OpenDataChannel"],
        ["named", "ec2-instance-connect:OpenTunnel"],
    ])("has made an instance for %s to which the AWS CLI calls %s", async ([name, call]) => {
        await openTunnel(nodeOf(name).login, () => bed.calls.has(call));
    });

    test("changes tags, rules, groups, profiles, volumes and the size, and stops no instance", async () => {
        const { update, replace, delete: deleted } = await up("changed in place");
        expect(replace).toBeUndefined();
        // The rules that are named by their value.
        expect(deleted).toEqual(Array(5).fill(expect.stringMatching(/ingress_rule.*range-10_[15]_0_0_16$/)));
        expect(update).toEqual(
            expect.arrayContaining([
                "aws_ebs_volume.balanced-0",
                ...["balanced", "bastion", "direct", "named", "public"].map((name) => `aws_instance.${name}-0`),
                "aws_lb.balanced",
                "aws_vpc_security_group_ingress_rule.balanced-client-range-1",
                "aws_vpc_security_group_ingress_rule.named-ssh-group-0",
            ]),
        );
        // `ec2()` warns of this.
        expect(stack.workspace.values()["aws_instance.disowned-0"].iam_instance_profile).toBe(bed.account.profiles[0]);
        expect(bed.calls).not.toContain("ec2:StopInstances");
    });

    test("replaces the nodes of a new subnet, image, type or key, and nothing else", async () => {
        const { create, update, replace, delete: deleted } = await up("with new nodes");
        const partsOf = (...nodes: string[]) =>
            ["aws_ebs_volume", "aws_instance", "aws_volume_attachment"].flatMap((type) =>
                nodes.map((node) => `${type}.${node}`),
            );
        expect({ create, update, replace, deleted }).toEqual({
            replace: [...partsOf("balanced-0", "bastion-0", "direct-0", "named-0"), "aws_instance.proxy-0"].sort(),
            deleted: partsOf("balanced-1", "balanced-2"),
        });
        expect(bed.calls).not.toContain("ec2:StopInstances");
    });

    test("destroys all that it has made", async () => {
        await list(nodeOf("named"), true);
        const { inputs } = stack.resources.find((resource) => kindOf(resource) === "DnsName")!;
        await dnsName.delete!(inputs.name, inputs, bed.run);
        await stack.workspace.ok("destroy", "-auto-approve", "-refresh=false");
        expect(await inventory(bed.moto, bed.account)).toEqual(atFirst);
    });

    test("would have shown any rule that the stand-in lacks, and one too many", () => {
        const unnoticed = withOneMistake(RULES).filter(({ rules }) => disagreements(compared, rules).length === 0);
        expect(unnoticed.map(({ mistake }) => mistake)).toEqual([]);
        const eager = { ...RULES, forceNew: { ...RULES.forceNew, Volume: [...RULES.forceNew.Volume, "size"] } };
        expect(disagreements(compared, eager)).toContain(
            "aws_ebs_volume.balanced-0: the provider says update, the stand-in replace",
        );
    });
});

describe("policy.json", () => {
    const made = () => [...bed.requests.values()];
    const callsOf = (action: string) =>
        made().filter((request) => new RegExp(`^${action.replace("*", ".*")}$`).test(request.action));

    test("allows every call, except that a role of your own needs `iam:PassRole`", async () => {
        const refused = await refusedBy(SHIPPED, made());
        expect(refused.map(({ action, resource }) => `${action} ${resource.split(":").at(-1)}`).sort()).toEqual([
            "iam:PassRole role/my-other",
            "iam:PassRole role/my-own",
        ]);
        expect(await refusedBy([...SHIPPED, passing(bed.account.profiles)], refused)).toEqual([]);
    });

    test("refuses a call without any one of its actions, except those that the bed cannot cause", async () => {
        const spare: string[] = [];
        for (const { action, rest } of withoutEachAction(SHIPPED)) {
            const calls = callsOf(action);
            if ((await refusedBy(rest, calls)).length === (await refusedBy(SHIPPED, calls)).length) spare.push(action);
        }
        expect(spare.sort()).toEqual(NOT_CAUSED.toSorted());
    });

    test.for(SHIPPED.filter(({ Condition }) => Condition))(
        "refuses a call if the condition of $Sid is not met",
        async (statement) => {
            const changed = SHIPPED.map((each) => (each === statement ? withUnmetConditions(each) : each));
            expect(await refusedBy(changed, [statement.Action].flat().flatMap(callsOf))).not.toEqual([]);
        },
    );

    test("refuses a session on an instance that is no member", async () => {
        const params = { Target: bed.account.stranger, DocumentName: "AWS-StartSSHSession" };
        const requests = await requestsOf({ service: "ssm", action: "StartSession", params }, bed.moto);
        expect(await refusedBy(SHIPPED, requests)).toMatchObject([
            { resource: expect.stringContaining(params.Target) },
        ]);
    });
});
