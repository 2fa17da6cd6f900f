import type * as pulumi from "@pulumi/pulumi";
import type { Cluster } from "../cluster/cluster";

/** Each duty is on unless it is `false`. */
export interface KeeperDuties {
    /** Start a member that has stopped and has its data. */
    start?: boolean;
    /** Let a member that has lost its data join again. */
    rejoin?: boolean;
    /** Let a member whose data differs from the majority's join again. */
    rebuild?: boolean;
    /** Renew the members' certificates in the last third of their life. */
    renew?: boolean;
    /** Defragment a database that nears its quota, and clear NOSPACE once there is room. */
    defragment?: boolean;
    /** Keep the schedule in the cluster's `backup`, in place of the nodes' own job, and save the changes between snapshots. */
    backup?: boolean;
}

export interface KeeperServiceAccountArgs {
    /** The package creates it. Default: the Keeper's name, with a random suffix. */
    name?: pulumi.Input<string | undefined>;
    /** Such as `eks.amazonaws.com/role-arn`. Default: none. */
    annotations?: pulumi.Input<Record<string, pulumi.Input<string>> | undefined>;
}

export interface KeeperArgs {
    cluster: Cluster;
    /** With `rejoin`, `rebuild` and `renew` off and no `moveAfter`, it holds no CA key. Default: all are on. */
    duties?: KeeperDuties;
    /** It goes on reporting, and changes nothing. Default: false. */
    paused?: pulumi.Input<boolean | undefined>;
    /**
     * On pods: a member whose host has been gone for this long, such as `"15m"`, gets a new volume and joins again on
     * another host. Its old volume claim is deleted. Default: no member is moved.
     */
    moveAfter?: string;
    /** Variables for its process, such as `AWS_PROFILE` or `HTTPS_PROXY`. They are stored as a secret. Default: none. @secret */
    env?: pulumi.Input<Record<string, pulumi.Input<string>> | undefined>;
    /** On pods: its ServiceAccount, to which you can tie a cloud's role for the backup store. */
    serviceAccount?: KeeperServiceAccountArgs;
    /** On pods, with a schedule and `backup.directory`: the claim that holds that folder. Pulumi's machine must mount it too. */
    backupClaim?: pulumi.Input<string | undefined>;
    /** On pods: an image of Node.js 20.18 or later, with `node` on its path. Default: the official one, on Alpine. */
    image?: pulumi.Input<string | undefined>;
    /** On machines: it runs on the machine of the member in this slot. With `hosts()`, slots are in the order of the names. Default: 0. */
    slot?: number;
    /**
     * On machines: a URL or a folder laid out as nodejs.org/dist is.
     * Default: `PULUMI_ETCD_NODE_MIRROR`, or https://nodejs.org/dist.
     */
    nodeMirror?: pulumi.Input<string | undefined>;
    /**
     * On machines and with `local()`: the address on which it serves its metrics. Default: `"0.0.0.0"` with `ec2()`,
     * and otherwise `"127.0.0.1"`.
     */
    metricsHost?: pulumi.Input<string | undefined>;
    /** Default: the members' metrics port plus 10, which is 2391 unless you have changed it. With `local()`, a free one. */
    metricsPort?: pulumi.Input<number | undefined>;
}
