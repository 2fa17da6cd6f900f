import * as pulumi from "@pulumi/pulumi";
import * as etcd from "pulumi-etcd-cluster";

const config = new pulumi.Config();
const [directory, from] = [config.get("backups"), config.get("restore")];

const cluster = new etcd.Cluster("main", {
    size: config.getNumber("size"),
    version: config.get("version"),
    replace: config.getObject<string[]>("replace"),
    backup: directory ? { directory } : undefined,
    restore: from ? { from } : undefined,
    recover: config.get("recover"),
});

export const { clusterId, version, members, clientUrls, caCert, clientCert, clientKey } = cluster;
