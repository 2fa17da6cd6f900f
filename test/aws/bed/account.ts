// What a user's account has before the program runs.
import { within, type Moto, type Params } from "./moto";
import { REGION } from "./tools";

export type Account = Awaited<ReturnType<typeof prepareAccount>>;

export async function prepareAccount(moto: Moto) {
    const ec2 = async (action: string, params: Params, tag = "return") =>
        within(await moto.query("ec2", action, params), tag)[0];
    const filter = (name: string, value: string) => ({ "Filter.1.Name": name, "Filter.1.Value.1": value });
    const route = async (vpc: string, target: Params) => {
        const RouteTableId = await ec2("DescribeRouteTables", filter("vpc-id", vpc), "routeTableId");
        await ec2("CreateRoute", { RouteTableId, DestinationCidrBlock: "0.0.0.0/0", ...target });
    };

    const defaultVpc = await ec2("DescribeVpcs", filter("is-default", "true"), "vpcId");
    const defaultSubnet = await ec2("DescribeSubnets", filter("vpc-id", defaultVpc), "subnetId");
    const GatewayId = await ec2("CreateInternetGateway", {}, "internetGatewayId");
    await ec2("AttachInternetGateway", { VpcId: defaultVpc, InternetGatewayId: GatewayId });
    await route(defaultVpc, { GatewayId });

    const VpcId = await ec2("CreateVpc", { CidrBlock: "10.0.0.0/16" }, "vpcId");
    const subnet = (zone: string, range: number) =>
        ec2("CreateSubnet", { VpcId, AvailabilityZone: REGION + zone, CidrBlock: `10.0.${range}.0/24` }, "subnetId");
    const subnets = { a: await subnet("a", 1), b: await subnet("b", 2), c: await subnet("c", 3) };
    await route(VpcId, { NatGatewayId: await ec2("CreateNatGateway", { SubnetId: subnets.a }, "natGatewayId") });

    const group = (GroupName: string) =>
        ec2("CreateSecurityGroup", { VpcId, GroupName, GroupDescription: GroupName }, "groupId");
    const image = (name: string) =>
        ec2("DescribeImages", filter("name", `al2023-ami-minimal-*-kernel-${name}-x86_64`), "imageId");
    const profile = async (name: string) => {
        const names = { RoleName: name, InstanceProfileName: name };
        await moto.query("iam", "CreateRole", { ...names, AssumeRolePolicyDocument: "{}" });
        await moto.query("iam", "CreateInstanceProfile", names);
        await moto.query("iam", "AddRoleToInstanceProfile", names);
        return name;
    };
    const key = async (): Promise<string> => {
        const headers = { "x-amz-target": "TrentService.CreateKey", "content-type": "application/x-amz-json-1.1" };
        return JSON.parse(await moto.send("kms", "/", "{}", headers)).KeyMetadata.Arn;
    };
    const zone = await moto.send(
        "route53",
        "/2013-04-01/hostedzone",
        '<CreateHostedZoneRequest xmlns="https://route53.amazonaws.com/doc/2013-04-01/"><Name>example.invalid</Name>' +
            "<CallerReference>test</CallerReference></CreateHostedZoneRequest>",
    );

    const images = [await image("6.1"), await image("6.12")];
    const stranger = { ImageId: images[0], SubnetId: subnets.a, MinCount: "1", MaxCount: "1" };
    return {
        defaultSubnet,
        subnets: { ...subnets, a2: await subnet("a", 4) },
        groups: [await group("first"), await group("second")],
        images,
        profiles: [await profile("my-own"), await profile("my-other")],
        keys: [await key(), await key()],
        zoneId: within(zone, "Id")[0].split("/").at(-1)!,
        /** An instance that is no member. */
        stranger: await ec2("RunInstances", stranger, "instanceId"),
    };
}

/** The ids of all that `ec2()` could leave behind, as moto lists them. */
export async function inventory(moto: Moto, { zoneId }: Account) {
    const alive = { "Filter.1.Name": "instance-state-name", "Filter.1.Value.1": "running" };
    const lists: [service: string, action: string, tag: string, params?: Params][] = [
        ["ec2", "DescribeInstances", "instanceId", alive],
        ["ec2", "DescribeVolumes", "volumeId"],
        ["ec2", "DescribeSecurityGroups", "groupId"],
        ["iam", "ListRoles", "Arn"],
        ["iam", "ListInstanceProfiles", "Arn"],
        ["elasticloadbalancing", "DescribeLoadBalancers", "LoadBalancerArn"],
        ["elasticloadbalancing", "DescribeTargetGroups", "TargetGroupArn"],
    ];
    const ids = within(await moto.send("route53", `/2013-04-01/hostedzone/${zoneId}/rrset`), "SetIdentifier");
    for (const [service, action, tag, params] of lists)
        ids.push(...within(await moto.query(service, action, params), tag));
    return [...new Set(ids)].sort();
}
