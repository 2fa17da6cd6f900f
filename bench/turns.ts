// Usage: tsx bench/turns.ts local | kubernetes     Prints, as JSON, the seconds that each joining member's turn took.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { BenchStack, type Status } from "./stack";
import { inWorkspace } from "./workspace";

const SIZE = 5;

/** From a member's add until it has caught up, and from its promotion until it serves. */
function turnsIn(statuses: Status[]): number[] {
    const turns = new Map<string, number>();
    for (const [index, { text, at }] of statuses.entries()) {
        const [, member] = /: (?:add|start|promote|wait for) (main-[1-9]-\w+)/.exec(text) ?? [];
        const end = statuses[index + 1]?.at ?? at;
        if (member) turns.set(member, (turns.get(member) ?? 0) + (end - at) / 1000);
    }
    if (turns.size !== SIZE - 1) throw new Error(`The status lines show ${turns.size} turns.`);
    return [...turns.values()];
}

/** The test bed has no provisioner. */
function makeVolumes(): void {
    const items = Array.from({ length: SIZE }, (_, index) => {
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

void inWorkspace(async (folder) => {
    const stack = await BenchStack.create(folder);
    const onPods = process.argv[2] === "kubernetes";
    if (onPods && !process.env.KUBERNETES_BED) throw new Error("Pods are timed on the test bed only.");
    if (onPods) makeVolumes();
    const declare = (size: number): BenchStack => (onPods ? stack.pods(size) : stack.cluster(size));
    await declare(1).up();
    console.log(JSON.stringify(turnsIn((await declare(SIZE).up()).statuses)));
});
