// Three members as a Helm chart makes them: plain HTTP, names that resolve only inside, JWTs, and a root password.
import { generateKeyPairSync } from "node:crypto";
import { apply, kubectl } from "../../support/platforms/kubectl";
import { until } from "../../support/system/waiting";
import type { Cleanup } from "../../support/system/scratch";

export const ROOT_PASSWORD = "marker-root";

export async function installChart(context: Cleanup, namespace: string, storageClassName: string) {
    const labels = { "app.kubernetes.io/name": "etcd" };
    const own = (pod: string, port: number) => `http://${pod}.etcd-headless.${namespace}.svc.cluster.local:${port}`;
    const pods = ["etcd-0", "etcd-1", "etcd-2"];
    const variables = {
        ETCD_NAME: "$(POD)",
        ETCD_DATA_DIR: "/data/etcd",
        ETCD_LISTEN_CLIENT_URLS: "http://0.0.0.0:2379",
        ETCD_LISTEN_PEER_URLS: "http://0.0.0.0:2380",
        ETCD_ADVERTISE_CLIENT_URLS: `${own("$(POD)", 2379)},http://etcd.${namespace}.svc.cluster.local:2379`,
        ETCD_INITIAL_ADVERTISE_PEER_URLS: own("$(POD)", 2380),
        ETCD_INITIAL_CLUSTER: pods.map((pod) => `${pod}=${own(pod, 2380)}`).join(),
        ETCD_AUTH_TOKEN: "jwt,priv-key=/token/jwt.pem,sign-method=RS256,ttl=10m",
    };
    const container = {
        name: "etcd",
        image: "gcr.io/etcd-development/etcd:v3.5.36",
        command: ["/usr/local/bin/etcd"],
        env: [
            { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
            ...Object.entries(variables).map(([name, value]) => ({ name, value })),
        ],
        ports: [{ name: "client", containerPort: 2379 }],
        readinessProbe: { httpGet: { path: "/readyz", port: 2379 }, periodSeconds: 1 },
        volumeMounts: ["data", "token"].map((name) => ({ name, mountPath: `/${name}` })),
    };
    const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" });
    const service = (name: string, spec: object) => ({
        ...{ apiVersion: "v1", kind: "Service", metadata: { name } },
        spec: { selector: labels, ports: [{ port: 2379, targetPort: "client" }], ...spec },
    });
    const claim = { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const volumes = [{ name: "token", secret: { secretName: "jwt" } }];
    const items = [
        { apiVersion: "v1", kind: "Secret", metadata: { name: "jwt" }, stringData: { "jwt.pem": key } },
        service("etcd", {}),
        service("etcd-headless", { clusterIP: "None", publishNotReadyAddresses: true }),
        {
            ...{ apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "etcd" } },
            spec: {
                ...{ replicas: 3, serviceName: "etcd-headless", podManagementPolicy: "Parallel" },
                selector: { matchLabels: labels },
                template: {
                    metadata: { labels },
                    spec: { enableServiceLinks: false, containers: [container], volumes },
                },
                volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
            },
        },
    ];

    const inside = (...args: string[]) => kubectl("--namespace", namespace, ...args);
    await kubectl("create", "namespace", namespace);
    context.onTestFinished(async () => void (await kubectl("delete", "namespace", namespace, "--wait=false")));
    await apply({ apiVersion: "v1", kind: "List", items }, "--namespace", namespace);
    const ready = () => inside("get", "statefulset", "etcd", "-o", "jsonpath={.status.readyReplicas}");
    await until("the chart's pods serve", async () => (await ready()) === "3", 300_000, 1000);
    for (const command of [`user add root:${ROOT_PASSWORD}`, "auth enable"])
        await inside("exec", "etcd-0", "--", "/usr/local/bin/etcdctl", ...command.split(" "));
    return inside;
}
