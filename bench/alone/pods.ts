// Usage: tsx bench/alone/pods.ts     Prints, as JSON, how long three new members on pods take until all serve.
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { imageOf } from "../../components/platforms/kubernetes/pod/template";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import { ROUNDS } from "../support/report";
import { BenchStack } from "../support/stack";
import { makeVolumes } from "../support/volumes";
import { inWorkspace } from "../support/workspace";

const SIZE = 3;

/** In seconds. */
export type Births = Record<"ours" | "plain", number[]>;

/** It starts all members at once, each with the list of all, and with no TLS. */
function plainSet(name: string): object[] {
    const peerUrl = (pod: string): string => `http://${pod}.default.svc.cluster.local:2380`;
    const pods = Array.from({ length: SIZE }, (_, index) => `${name}-${index}`);
    const etcd = {
        name: "etcd",
        image: imageOf(undefined, DEFAULT_VERSION),
        command: [
            ...["/usr/local/bin/etcd", "--name=$(POD)", "--data-dir=/data/etcd"],
            ...["--listen-peer-urls=http://0.0.0.0:2380", `--initial-advertise-peer-urls=${peerUrl("$(POD)")}`],
            ...["--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://$(POD):2379"],
            `--initial-cluster=${pods.map((pod) => `${pod}=${peerUrl(pod)}`).join()}`,
        ],
        env: [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
        volumeMounts: [{ name: "data", mountPath: "/data" }],
        readinessProbe: { httpGet: { path: "/readyz", port: 2379 }, periodSeconds: 1 },
    };
    const claim = {
        storageClassName: "bench",
        accessModes: ["ReadWriteOnce"],
        resources: { requests: { storage: "1Gi" } },
    };
    const [metadata, labels] = [{ name }, { app: name }];
    // DNS would cache the miss of a headless Service's name, and hold the members up for 30 s.
    const services = pods.map((pod) => ({
        apiVersion: "v1",
        kind: "Service",
        metadata: { name: pod },
        spec: {
            publishNotReadyAddresses: true,
            selector: { "statefulset.kubernetes.io/pod-name": pod },
            ports: [{ port: 2380 }],
        },
    }));
    const set = {
        replicas: SIZE,
        serviceName: name,
        podManagementPolicy: "Parallel",
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [etcd], securityContext: { runAsUser: 0 } } },
        volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
    };
    return [...services, { apiVersion: "apps/v1", kind: "StatefulSet", metadata, spec: set }];
}

async function timePlain(name: string): Promise<number> {
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: plainSet(name) });
    execFileSync("kubectl", ["create", "-f", "-"], { input });
    const began = performance.now();
    const ready = ['--output=jsonpath={.status.readyReplicas}{"\\n"}', "--request-timeout=120s"];
    const watch = spawn("kubectl", ["get", "statefulset", name, "--watch", ...ready]);
    try {
        for await (const line of createInterface(watch.stdout))
            if (Number(line) === SIZE) return (performance.now() - began) / 1000;
        throw new Error("The plain StatefulSet does not come to serve.");
    } finally {
        watch.kill();
    }
}

/** So that a round has the processors to itself. */
const clear = (): unknown => execFileSync("kubectl", ["delete", "statefulsets,pods", "--all", "--grace-period=1"]);

void (async () => {
    makeVolumes(2 * SIZE * ROUNDS);
    const births: Births = { ours: [], plain: [] };
    for (let round = 0; round < ROUNDS; round++) {
        births.plain.push(await timePlain(`plain${round}`));
        clear();
        const { membership } = await inWorkspace(async (folder) => (await BenchStack.create(folder)).pods(SIZE).up());
        births.ours.push(membership);
        clear();
    }
    console.log(JSON.stringify(births));
})();
