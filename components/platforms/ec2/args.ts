import type * as pulumi from "@pulumi/pulumi";
import type { BastionArgs, UnitArgs } from "../machines/args";

export interface Ec2Args {
    /** Subnets of one VPC, best in three zones. A node whose subnet leaves the list is replaced, in its zone if it can be. */
    subnetIds: pulumi.Input<pulumi.Input<string>[]>;
    /** A Nitro type. A new value means new nodes. Default: `"m7g.large"`. */
    instanceType?: pulumi.Input<string | undefined>;
    /**
     * An image with systemd, cloud-init and sshd. A new value means new nodes.
     * Default: the newest Amazon Linux 2023 when the cluster is created, which is then kept.
     */
    ami?: pulumi.Input<string | undefined>;
    volume?: VolumeArgs;
    /** The name of an instance profile. Default: with the SSM route one that allows SSM alone, and otherwise none. */
    instanceProfile?: pulumi.Input<string>;
    /** More groups for the instances. Default: none. */
    securityGroupIds?: pulumi.Input<pulumi.Input<string>[]>;
    /** For every resource. Default: none. */
    tags?: pulumi.Input<Record<string, pulumi.Input<string>>>;
    /** Who may reach the client port, besides the members. Default: nobody. */
    clients?: AccessArgs;
    /** Who may reach the peer port, besides the members: the old nodes, while a cluster moves here. Default: nobody. */
    peers?: AccessArgs;
    /** With `http`, the members serve HTTP on that port, which is open to `clients`, and only gRPC on 2379. A change restarts them. Default: none. */
    ports?: { http?: number };
    /** Options of each member's systemd unit. A change restarts the members. */
    unit?: pulumi.Input<UnitArgs | undefined>;
    /** How Pulumi reaches the instances. Default: through SSM Session Manager. */
    ssh?: SshRouteArgs;
    /** An address that outlives every member. Default: none. */
    endpoint?: EndpointArgs;
    /** Where the machine that runs Pulumi gets etcd's releases, as for `local()`. */
    mirror?: pulumi.Input<string | undefined>;
}

/** Each node's encrypted gp3 volume. */
export interface VolumeArgs {
    /** In GiB. A larger one grows the volumes in place. Default: 20. */
    size?: pulumi.Input<number | undefined>;
    /** At most 500 for each GiB, if more than 3000. Changed in place. Default: 3000. */
    iops?: pulumi.Input<number | undefined>;
    /** A key's ARN. A new value means new nodes. Default: the account's key for EBS. */
    kmsKeyId?: pulumi.Input<string | undefined>;
}

/** Each item becomes a rule, so the lists are plain, and their items may be Outputs. */
export interface AccessArgs {
    cidrBlocks?: pulumi.Input<string>[];
    securityGroupIds?: pulumi.Input<string>[];
}

export interface SshRouteArgs {
    /** Default: `"ssm"`, which needs no open port. */
    via?: "ssm" | "instance-connect" | "bastion" | "direct";
    /** Who may reach port 22: the Instance Connect Endpoint, the bastion, or the machine that runs Pulumi. Default: nobody. */
    from?: AccessArgs;
    /** For `via: "bastion"`. */
    bastion?: pulumi.Input<BastionArgs>;
    /** How long a new instance may stay unreachable. Default: `"35m"` with SSM, and otherwise `"5m"`. */
    timeout?: pulumi.Input<string | undefined>;
}

export type EndpointArgs =
    /** An internal network load balancer in `subnetIds`. */
    | { type: "nlb" }
    /** A multivalue record for each voter. */
    | { type: "route53"; zoneId: pulumi.Input<string>; name: pulumi.Input<string> };
