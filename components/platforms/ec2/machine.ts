// One node's instance and volume.
import { Volume } from "@pulumi/aws/ebs/volume";
import { Instance } from "@pulumi/aws/ec2/instance";
import { VolumeAttachment } from "@pulumi/aws/ec2/volumeAttachment";
import * as pulumi from "@pulumi/pulumi";
import type { Ec2PlanState, Subnet } from "../../../dynamic-providers/platforms/ec2-plan";
import { parse } from "../../../spec/checks";
import type { DynamicResource } from "../../dynamic-resource";
import { whenMade } from "../../outputs";
import { checkedOn } from "../../refusal";
import type { ClusterContext, NodeContext } from "../platform";
import type { Ec2Args } from "./args";
import { BASE_IOPS, VOLUME } from "./check-args";

export const USER = "pulumi-etcd";
/** A new value of this tag is the only thing that replaces an instance or a volume. */
const NODE_TAG = "EtcdMember";

interface Parts {
    subnet: pulumi.Output<Subnet>;
    /** Of the volume, in GiB. */
    size: pulumi.Output<number>;
    plan: DynamicResource<Ec2PlanState>;
    instanceType: pulumi.Output<string>;
    publicKey: pulumi.Output<string>;
    groupIds: pulumi.Output<string[]>;
    profile: pulumi.Input<string> | undefined;
}

/**
 * The provider would stop every instance at once for a new type or new user data, and replace one for a value that
 * AWS reads back in another spelling. So changes to those are ignored, and take effect only when a new name brings a new machine.
 */
export function declareMachine(
    cluster: ClusterContext,
    args: Ec2Args,
    { resourceName, name }: NodeContext,
    { subnet, size, plan, instanceType, publicKey, groupIds, profile }: Parts,
): { instance: Instance; volume?: Volume; attachment?: VolumeAttachment } {
    const opts = { ...cluster.opts, replaceOnChanges: [`tags.${NODE_TAG}`] };
    const tags = pulumi
        .all([args.tags ?? {}, name])
        .apply(([given, node]) => ({ Name: node, ...given, [NODE_TAG]: node }));
    const iops = pulumi.all([size, args.volume?.iops]).apply(([gibibytes, given]) => {
        checkedOn(opts.parent, () => parse(VOLUME, { size: gibibytes, iops: given }, "volume"));
        return given ?? BASE_IOPS;
    });
    const kmsKeyId = args.volume?.kmsKeyId;

    const volume = cluster.upstream
        ? undefined
        : new Volume(
              resourceName,
              { availabilityZone: subnet.zone, type: "gp3", size, iops, encrypted: true, kmsKeyId, tags },
              { ...opts, ignoreChanges: ["availabilityZone", "encrypted", "kmsKeyId"] },
          );
    const fixed = {
        ami: plan.ami,
        instanceType,
        subnetId: subnet.id,
        associatePublicIpAddress: pulumi
            .all([subnet.id, plan.publicSubnets])
            .apply(([id, needing]) => needing?.includes(id) ?? false),
        rootBlockDevice: { encrypted: true, kmsKeyId, volumeType: "gp3", tags },
        userData: whenMade(publicKey, userData),
    };
    const instance = new Instance(
        resourceName,
        {
            ...fixed,
            metadataOptions: { httpEndpoint: "enabled", httpTokens: "required", httpPutResponseHopLimit: 1 },
            vpcSecurityGroupIds: groupIds,
            iamInstanceProfile: profile,
            tags,
        },
        // The instance depends on its volume, so that it is deleted first, which frees the volume.
        { ...opts, ignoreChanges: Object.keys(fixed), dependsOn: volume },
    );
    // `skipDestroy`, because detaching a mounted volume never finishes.
    const attachment =
        volume &&
        new VolumeAttachment(
            resourceName,
            { deviceName: "/dev/sdf", instanceId: instance.id, volumeId: volume.id, skipDestroy: true },
            cluster.opts,
        );
    return { volume, instance, attachment };
}

/** A cloud-init file that adds one user with this public key. JSON is valid YAML. */
function userData(publicKey: string): string {
    const user = { name: USER, shell: "/bin/sh", sudo: "ALL=(ALL) NOPASSWD:ALL", ssh_authorized_keys: [publicKey] };
    return `#cloud-config\n${JSON.stringify({ users: ["default", user] })}\n`;
}
