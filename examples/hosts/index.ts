import * as pulumi from "@pulumi/pulumi";
import * as etcd from "pulumi-etcd-cluster";

const config = new pulumi.Config();
const addresses = config.requireObject<Record<string, string>>("hosts");

const cluster = new etcd.Cluster("main", {
    platform: etcd.hosts({
        hosts: Object.entries(addresses).map(([name, address]) => ({ name, address })),
        user: config.get("user"),
        // Without one, the keys of your agent are used.
        privateKey: config.getSecret("privateKey"),
    }),
    // So that `pulumi destroy` may discard your keys. For a real cluster, set a directory or a bucket.
    backup: false,
});

// Heals the cluster between runs. The cluster serves without it.
new etcd.Keeper("main", { cluster });

export const { members, clientUrls, caCert, clientCert, clientKey } = cluster;
