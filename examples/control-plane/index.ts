import { resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import * as etcd from "pulumi-etcd-cluster";

const config = new pulumi.Config();
const from = config.get("restore");

const cluster = new etcd.Cluster("main", {
    version: config.get("version"),
    replace: config.getObject<string[]>("replace"),
    restore: from ? { from } : undefined,
});
const proxy = new etcd.Proxy("front", { cluster });
const certificate = new etcd.ClientCertificate("kube-apiserver", { cluster });

// ./apiserver writes the files there, and starts kube-apiserver with the flags.
export const { files, apiServerFlags, kubeadm, etcdctlEnvironment } = proxy.clientConfig({
    directory: resolve(".run"),
    certificate,
});
export const { members } = cluster;
