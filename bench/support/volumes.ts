import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";

/** The test bed has no provisioner. */
export function makeVolumes(count: number): void {
    if (!process.env.KUBERNETES_BED) throw new Error("Pods are timed on the test bed only.");
    const items = Array.from({ length: count }, (_, index) => {
        const path = `/var/lib/volumes/${index}`;
        mkdirSync(path, { recursive: true });
        const onAnyHost = {
            nodeSelectorTerms: [{ matchExpressions: [{ key: "kubernetes.io/hostname", operator: "Exists" }] }],
        };
        const spec = {
            storageClassName: "bench",
            capacity: { storage: "10Gi" },
            accessModes: ["ReadWriteOnce"],
            local: { path },
            nodeAffinity: { required: onAnyHost },
        };
        return { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: `bench-${index}` }, spec };
    });
    const storageClass = {
        apiVersion: "storage.k8s.io/v1",
        kind: "StorageClass",
        metadata: { name: "bench" },
        provisioner: "kubernetes.io/no-provisioner",
        volumeBindingMode: "WaitForFirstConsumer",
    };
    execFileSync("kubectl", ["create", "-f", "-"], {
        input: JSON.stringify({ apiVersion: "v1", kind: "List", items: [storageClass, ...items] }),
    });
}
