// The test's own access to Kubernetes, as its administrator.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Pool } from "../../../drivers/pool";
import { Api } from "../../../drivers/kubernetes/client/api";
import type { Cleanup } from "../system/scratch";

/** The folder of our own test bed. Undefined on a user's cluster. */
export const BED = process.env.KUBERNETES_BED;
if (!BED && !process.env.PULUMI_ETCD_TEST_CONTEXT)
    throw new Error("There is no Kubernetes. Use `npm run test:kubernetes`.");

export const admin = new Api({}, new Pool());
export const unique = (prefix: string) => `${prefix}-${randomBytes(4).toString("hex")}`;

export async function kubectl(...args: string[]) {
    return (await promisify(execFile)("kubectl", args, { maxBuffer: 64 << 20 })).stdout;
}

export async function apply(objects: object | string, ...flags: string[]) {
    const applying = promisify(execFile)("kubectl", ["create", "-f", "-", ...flags]);
    applying.child.stdin!.end(typeof objects === "string" ? objects : JSON.stringify(objects));
    await applying;
}

/** On the bed its volumes are folders, dealt out to `zones` if there are any, and on a user's cluster it is a copy of the default class. */
export async function storageClass(
    context: Cleanup,
    { volumes = 10, allowVolumeExpansion = false, zones = [] as string[] } = {},
) {
    const name = unique("etcd-test");
    let source = { provisioner: "kubernetes.io/no-provisioner", parameters: undefined };
    if (!BED && volumes > 0) {
        const { items } = JSON.parse(await kubectl("get", "storageclass", "-o", "json"));
        const isDefault = "storageclass.kubernetes.io/is-default-class";
        source = items.find(
            (item: { metadata: { annotations?: Record<string, string> } }) =>
                item.metadata.annotations?.[isDefault] === "true",
        );
    }
    const { provisioner, parameters } = source;
    const items: object[] = [
        {
            apiVersion: "storage.k8s.io/v1",
            kind: "StorageClass",
            metadata: { name },
            provisioner,
            parameters,
            allowVolumeExpansion,
            volumeBindingMode: "WaitForFirstConsumer",
        },
    ];
    for (let index = 0; BED && index < volumes; index++) {
        const path = join("/var/lib/volumes", `${name}-${index}`);
        mkdirSync(path, { recursive: true });
        chmodSync(path, 0o755);
        const where =
            zones.length > 0
                ? { key: "topology.kubernetes.io/zone", operator: "In", values: [zones[index % zones.length]] }
                : { key: "kubernetes.io/hostname", operator: "Exists" };
        const spec = {
            storageClassName: name,
            capacity: { storage: "10Gi" },
            accessModes: ["ReadWriteOnce"],
            local: { path },
            nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [where] }] } },
        };
        items.push({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name: `${name}-${index}` }, spec });
    }
    await apply({ apiVersion: "v1", kind: "List", items });
    context.onTestFinished(async () => void (await kubectl("delete", "storageclass", name)));
    return name;
}
