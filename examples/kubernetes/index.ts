import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as etcd from "pulumi-etcd-cluster";
import { kubernetes } from "pulumi-etcd-cluster/kubernetes";

const config = new pulumi.Config();

const namespace = new k8s.core.v1.Namespace("etcd", {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
}).metadata.name;

const cluster = new etcd.Cluster("main", {
    size: config.getNumber("size"),
    platform: kubernetes({ namespace, storage: { className: config.get("storageClass"), size: "2Gi" } }),
    // So that `pulumi destroy` may discard the greeting. For a real cluster, set a directory or a bucket.
    backup: false,
});

// Heals the cluster between runs. The cluster serves without it.
new etcd.Keeper("main", { cluster });

// The cluster's outputs resolve once it is healthy, so the Job below works on its first try.
const credentials = new k8s.core.v1.Secret("client", {
    metadata: { namespace },
    stringData: { "ca.crt": cluster.caCert, "tls.crt": cluster.clientCert, "tls.key": cluster.clientKey },
});

function etcdctl(name: string, ...args: string[]): k8s.types.input.core.v1.Container {
    return {
        name,
        image: pulumi.interpolate`gcr.io/etcd-development/etcd:v${cluster.version}`,
        command: ["etcdctl", "--cacert=/tls/ca.crt", "--cert=/tls/tls.crt", "--key=/tls/tls.key", ...args],
        env: [{ name: "ETCDCTL_ENDPOINTS", value: cluster.endpoint }],
        volumeMounts: [{ name: "tls", mountPath: "/tls" }],
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    };
}

const hello = new k8s.batch.v1.Job("hello", {
    metadata: { namespace },
    spec: {
        backoffLimit: 0,
        template: {
            spec: {
                restartPolicy: "Never",
                initContainers: [etcdctl("write", "put", "greeting", "hello")],
                containers: [etcdctl("read", "get", "greeting")],
                volumes: [{ name: "tls", secret: { secretName: credentials.metadata.name } }],
                securityContext: { runAsNonRoot: true, runAsUser: 65532, seccompProfile: { type: "RuntimeDefault" } },
            },
        },
    },
});

export const { endpoint, members } = cluster;
export const showGreeting = pulumi.interpolate`kubectl -n ${namespace} logs job/${hello.metadata.name} -c read`;
