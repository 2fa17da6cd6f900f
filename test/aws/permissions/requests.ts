// What IAM is asked when AWS gets a call: each action, on each resource, with the keys that a condition can test.
import type { Call } from "../bed/calls";
import { within, type Moto, type Params } from "../bed/moto";
import { ACCOUNT, REGION } from "../bed/tools";
import { resourceTypesOf, type Request } from "./simulator";

const EC2_TYPES: Params = {
    i: "instance",
    vol: "volume",
    sg: "security-group",
    sgr: "security-group-rule",
    eni: "network-interface",
    subnet: "subnet",
    vpc: "vpc",
    ami: "image",
    eice: "instance-connect-endpoint",
};

/** By the parameter that names the resource, its ARN up to that name. */
const ARNS: Params = {
    InstanceId: `arn:aws:ec2:${REGION}:${ACCOUNT}:instance/`,
    RoleName: `arn:aws:iam::${ACCOUNT}:role/`,
    InstanceProfileName: `arn:aws:iam::${ACCOUNT}:instance-profile/`,
    HostedZoneId: "arn:aws:route53:::hostedzone/",
    ChangeId: "arn:aws:route53:::change/",
    SessionId: `arn:aws:ssm:${REGION}:${ACCOUNT}:session/`,
    // A document of AWS's own belongs to no account.
    DocumentName: `arn:aws:ssm:${REGION}::document/`,
};

const ec2Arn = (type: string, id: string) => `arn:aws:ec2:${REGION}:${type === "image" ? "" : ACCOUNT}:${type}/${id}`;

function arnsIn(params: Params) {
    return Object.entries(params).flatMap(([name, value]) => {
        if (name in ARNS) return ARNS[name] + value;
        if (name.endsWith(".ResourceType")) return ec2Arn(value, "new");
        if (/^arn:/.test(value)) return value;
        const type = EC2_TYPES[/^([a-z]+)-[0-9a-f]+$/.exec(value)?.[1] ?? ""];
        return type ? ec2Arn(type, value) : [];
    });
}

/** Those of `named` that the action is checked against. One that the call creates or implies gets a made-up name. */
async function resourcesOf(action: string, named: string[]) {
    const known: Params = { Partition: "aws", Region: REGION, Account: ACCOUNT };
    const types = (await resourceTypesOf(action)).map(({ arn, required }) => {
        const pattern = new RegExp(`^${arn.replace(/\$\{\w+\}/g, ".*")}$`);
        const madeUp = arn.replace(/\$\{(\w+)\}/g, (_, variable) => known[variable] ?? "unnamed");
        return { found: named.filter((each) => pattern.test(each)), madeUp, required };
    });
    const namesAny = types.some(({ found }) => found.length > 0);
    const resources = types.flatMap(({ found, madeUp, required }) =>
        found.length === 0 && (required || !namesAny) ? madeUp : found,
    );
    return resources.length > 0 ? resources : ["*"];
}

type Need = [action: string, named: string[], context?: Params];

/** The permissions that AWS documents for a call beside its own action. */
async function impliedBy({ service, action, params }: Call, moto: Moto): Promise<Need[]> {
    const needs: Need[] = [];
    const named = arnsIn(params);
    if (action.startsWith("Create") && "Tags.member.1.Key" in params)
        needs.push([service === "iam" ? `iam:${action.replace("Create", "Tag")}` : `${service}:AddTags`, named]);
    if ("TagSpecification.1.ResourceType" in params)
        needs.push(["ec2:CreateTags", named.filter((arn) => arn.endsWith("/new")), { "ec2:CreateAction": action }]);

    const toEc2 = { "iam:PassedToService": "ec2.amazonaws.com" };
    if (action === "AddRoleToInstanceProfile") needs.push(["iam:PassRole", named, toEc2]);
    const InstanceProfileName = params["IamInstanceProfile.Name"];
    if (InstanceProfileName) {
        const profile = await moto.query("iam", "GetInstanceProfile", { InstanceProfileName });
        needs.push(["iam:PassRole", within(profile, "Arn"), toEc2]);
    }

    if (action === "CreateLoadBalancer") {
        const name = "elasticloadbalancing.amazonaws.com";
        const role = `${ARNS.RoleName}aws-service-role/${name}/AWSServiceRoleForElasticLoadBalancing`;
        needs.push(["iam:CreateServiceLinkedRole", [role], { "iam:AWSServiceName": name }]);
        needs.push(["ec2:GetSecurityGroupsForVpc", []]);
    }
    return needs;
}

/** The tags that the instance has now, as Systems Manager's keys. */
async function tagsOf(arn: string, moto: Moto) {
    const filter = { "Filter.1.Name": "resource-id", "Filter.1.Value.1": arn.split("/")[1] };
    const tags = within(await moto.query("ec2", "DescribeTags", filter), "item");
    return Object.fromEntries(tags.map((tag) => [`ssm:resourceTag/${within(tag, "key")}`, within(tag, "value")[0]]));
}

export async function requestsOf(call: Call, moto: Moto) {
    // Every login may ask who it is.
    if (call.action === "GetCallerIdentity") return [];
    const own: Need = [`${call.service}:${call.action}`, arnsIn(call.params)];
    const requests: Request[] = [];
    for (const [action, named, context] of [own, ...(await impliedBy(call, moto))])
        for (const resource of await resourcesOf(action, named)) {
            const tags = call.service === "ssm" && resource.includes(":instance/") ? await tagsOf(resource, moto) : {};
            requests.push({ action, resource, context: { ...context, ...tags } });
        }
    return requests;
}
