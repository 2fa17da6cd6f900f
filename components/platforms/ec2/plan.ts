// Looks up what AWS offers, for the resource that gives each slot its subnet and image.
import { getInstanceTypeOutput } from "@pulumi/aws/ec2/getInstanceType";
import type { GetSubnetResult } from "@pulumi/aws/ec2/getSubnet";
import * as pulumi from "@pulumi/pulumi";
import type { Ec2PlanState, Subnet } from "../../../dynamic-providers/platforms/ec2-plan";
import { declareDynamic, type DynamicResource } from "../../dynamic-resource";
import type { ClusterContext } from "../platform";
import type { Ec2Args } from "./args";
import { newestImage, waysToSsm, zonesOffering } from "./lookups";
import type { Via } from "./route";

interface Chosen {
    found: pulumi.Output<GetSubnetResult[]>;
    instanceType: pulumi.Output<string>;
    via: Via;
}

export function declarePlan(
    cluster: ClusterContext,
    args: Ec2Args,
    { found, instanceType, via }: Chosen,
): DynamicResource<Ec2PlanState> {
    const { name, size, opts } = cluster;
    const { parent } = opts;
    const { supportedArchitectures } = getInstanceTypeOutput({ instanceType }, { parent });
    const architecture = supportedArchitectures.apply((all) => (all.includes("arm64") ? "arm64" : "x86_64"));
    const offered = pulumi
        .output(args.ami)
        .apply((ami) =>
            ami === undefined
                ? architecture.apply((known) => newestImage(known, parent))
                : pulumi.output({ ami, isDefault: false }),
        );
    const subnets = found.apply((all) =>
        all.map(({ id, availabilityZone, vpcId }): Subnet => ({ id, zone: availabilityZone, vpc: vpcId })),
    );
    const ways = via === "ssm" ? found.apply((all) => waysToSsm(all, parent)) : undefined;
    const { instanceProfile } = args;
    return declareDynamic<Ec2PlanState>(
        "Ec2Plan",
        name,
        {
            size,
            subnets,
            architecture,
            offered,
            instanceType,
            zonesWithType: instanceType.apply((type) => zonesOffering(type, parent)),
            publicSubnets: ways?.publicSubnets ?? [],
            cutOffSubnets: ways?.cutOffSubnets,
            instanceProfile,
            hasNoProfile: instanceProfile === undefined && via !== "ssm",
            slots: undefined,
            zones: undefined,
            ami: undefined,
            defaults: undefined,
        },
        opts,
    );
}
