import * as pulumi from "@pulumi/pulumi";
import * as etcd from "pulumi-etcd-cluster";
import { ec2 } from "pulumi-etcd-cluster/aws";

const config = new pulumi.Config();

const cluster = new etcd.Cluster("main", {
    size: config.getNumber("size"),
    platform: ec2({
        subnetIds: config.requireObject<string[]>("subnetIds"),
        instanceType: config.get("instanceType"),
        clients: { cidrBlocks: [config.require("clientCidr")] },
        endpoint: { type: "nlb" },
    }),
    // So that `pulumi destroy` may discard your keys. For a real cluster, set a directory or a bucket.
    backup: false,
});

// Heals the cluster between runs. The cluster serves without it.
new etcd.Keeper("main", { cluster });

export const { endpoint, members, clientUrls, caCert, clientCert, clientKey } = cluster;
