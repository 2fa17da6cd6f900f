// What the program asks AWS before it creates an instance. A cluster that runs needs none of the answers, so no failure
// here ends a run by itself.
import { getAmi } from "@pulumi/aws/ec2/getAmi";
import { getInstanceTypeOfferings } from "@pulumi/aws/ec2/getInstanceTypeOfferings";
import { getRouteTable } from "@pulumi/aws/ec2/getRouteTable";
import { getRouteTables } from "@pulumi/aws/ec2/getRouteTables";
import type { GetSubnetResult } from "@pulumi/aws/ec2/getSubnet";
import { getVpcEndpoint } from "@pulumi/aws/ec2/getVpcEndpoint";
import type * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../../../base/errors";
import type { Ec2PlanState } from "../../../dynamic-providers/platforms/ec2-plan";
import { registeredUrn } from "../../outputs";

type Parent = pulumi.Resource | undefined;

export const regionOf = (subnet: GetSubnetResult | undefined): string => subnet?.arn.split(":")[3] ?? "";

export function newestImage(architecture: string, parent: Parent): Promise<Ec2PlanState["offered"]> {
    const filters = [{ name: "name", values: [`al2023-ami-2023.*-kernel-6.1-${architecture}`] }];
    return getAmi({ owners: ["amazon"], mostRecent: true, filters }, { parent }).then(
        ({ id }) => ({ ami: id, isDefault: true }),
        (error: unknown) => ({ failure: messageOf(error), isDefault: true }),
    );
}

export function zonesOffering(instanceType: string, parent: Parent): Promise<string[] | undefined> {
    const filters = [{ name: "instance-type", values: [instanceType] }];
    return getInstanceTypeOfferings({ locationType: "availability-zone", filters }, { parent })
        .then(({ locations }) => locations.toSorted())
        .catch(() => undefined);
}

/** Finds the subnets in which an instance with only a private address could not reach SSM. */
export async function waysToSsm(
    subnets: GetSubnetResult[],
    parent: Parent,
): Promise<Record<"publicSubnets" | "cutOffSubnets", string[]>> {
    // A component is registered after its `dependsOn`, which may create the routes.
    if (parent) await registeredUrn(parent);
    const ways = await Promise.all(subnets.map((subnet) => wayOf(subnet, parent).catch(() => "private")));
    const ids = (way: Way): string[] => subnets.flatMap(({ id }, index) => (ways[index] === way ? id : [])).sort();
    return { publicSubnets: ids("public"), cutOffSubnets: ids("none") };
}

type Way = "private" | "public" | "none";

async function wayOf(subnet: GetSubnetResult, parent: Parent): Promise<Way> {
    const { id, vpcId } = subnet;
    const tableWith = async (name: string, value: string): Promise<string | undefined> =>
        (await getRouteTables({ vpcId, filters: [{ name, values: [value] }] }, { parent })).ids[0];
    const routeTableId =
        (await tableWith("association.subnet-id", id)) ?? (await tableWith("association.main", "true"));
    const { routes } = await getRouteTable({ routeTableId }, { parent });
    const out = routes.find(({ cidrBlock }) => cidrBlock === "0.0.0.0/0");
    // An internet gateway carries nothing for an instance without a public address.
    if (out && !/^igw-/.test(out.gatewayId)) return "private";

    const serviceName = `com.amazonaws.${regionOf(subnet)}.ssmmessages`;
    const lacksEndpoint = await getVpcEndpoint({ vpcId, serviceName }, { parent }).then(
        () => false,
        (error: unknown) => messageOf(error).includes("no matching"),
    );
    if (!lacksEndpoint) return "private";
    // Any other network was designed by someone, who may reach SSM in a way that we cannot see.
    return out && subnet.defaultForAz && subnet.mapPublicIpOnLaunch ? "public" : "none";
}
