// What one node with no cgroups cannot show: the objects that we declare, and the statuses that we read.
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { describe, expect, test } from "vitest";
import { checkPodVersion, CHECKS } from "../../../components/platforms/kubernetes/check-args";
import { podTemplate, revisionOf } from "../../../components/platforms/kubernetes/pod";
import { Api } from "../../../drivers/kubernetes/client/api";
import { exitedOnEmptyDisk, isStuckEnding, problemOf } from "../../../drivers/kubernetes/pod-status";
import { bytesOf } from "../../../drivers/kubernetes/quantity";
import { parse } from "../../../spec/checks";

const identity = { name: "main-1-x7kq", tag: "main-b2c3", slot: 1, version: "3.6.17", revision: "r" };
const digest = `sha256:${"0".repeat(64)}`;

describe("a pod", () => {
    test("keeps away from the other slots' hosts and zones, and not from its predecessor", () => {
        const labelSelector = {
            matchLabels: { "pulumi-etcd-cluster/cluster": "main-b2c3" },
            matchExpressions: [{ key: "pulumi-etcd-cluster/slot", operator: "NotIn", values: ["1"] }],
        };
        const [host, zone] = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map((topologyKey) => ({
            labelSelector,
            topologyKey,
        }));
        const preferred = {
            preferredDuringSchedulingIgnoredDuringExecution: [{ podAffinityTerm: host }, { podAffinityTerm: zone }],
        };
        const spreadOf = (args: object) => ({ spec: podTemplate(args, identity).spec });
        const withRequired = (terms: unknown) => ({
            spec: {
                affinity: { podAntiAffinity: { ...preferred, requiredDuringSchedulingIgnoredDuringExecution: terms } },
            },
        });
        expect(spreadOf({})).toMatchObject(withRequired(undefined));
        expect(spreadOf({ spread: "required" })).toMatchObject(withRequired([host]));
    });

    test("keeps its revision from one release of the package to the next, with numbers for label names too", () => {
        expect(revisionOf({ labels: { team: "a", 10: "b", 9: "c" } }, ["main"])).toBe("7aa64eb6721f121f");
    });

    test("takes the user's image, limits and tolerations", () => {
        const [resources, tolerations] = [{ limits: { memory: "1Gi" } }, [{ key: "etcd", operator: "Exists" }]];
        const image = { repository: "quay.io/coreos/etcd", digest, pullSecrets: ["quay"] };
        expect(podTemplate({ image, resources, tolerations }, identity).spec).toMatchObject({
            containers: [{ image: `quay.io/coreos/etcd:v3.6.17@${digest}`, resources }],
            imagePullSecrets: [{ name: "quay" }],
            tolerations,
        });
    });

    test("has a revision that depends on the user's values, and on neither their order nor this release", () => {
        expect(revisionOf({ labels: { a: "1", b: "2" }, spread: undefined }, [])).toBe(
            revisionOf({ labels: { b: "2", a: "1" } }, []),
        );
        expect(revisionOf({ labels: { a: "1" } }, [])).not.toBe(revisionOf({ labels: { a: "2" } }, []));
        expect(revisionOf({}, ["main"])).toBe("e4c9f5a23c8b11aa");
    });
});

describe("a pod's status", () => {
    const NOW = Date.parse("2030-01-01T00:10:00Z");
    const read = (pod: object, ...reasons: string[]) =>
        problemOf(pod, NOW, async () =>
            reasons.map((reason) => ({ reason, message: "why", involvedObject: {}, metadata: {} })),
        );
    const container = (status: object) => ({
        spec: { nodeName: "n" },
        status: { containerStatuses: [{ name: "etcd", ...status }] },
    });
    const unscheduled = (creationTimestamp = "2030-01-01T00:09:00Z") => ({
        metadata: { creationTimestamp },
        status: { conditions: [{ type: "PodScheduled", reason: "Unschedulable", message: "0/3 nodes" }] },
    });

    test("tells of a kill for memory, until etcd runs again", async () => {
        const lastState = { terminated: { reason: "OOMKilled", exitCode: 137 } };
        expect(
            (await read(container({ lastState, state: { waiting: { reason: "CrashLoopBackOff" } } })))?.reason,
        ).toContain("`resources.limits`");
        expect(await read(container({ lastState, state: { running: {} } }))).toBeUndefined();
    });

    test("fails a pod with no host, unless it is young or help is on its way", async () => {
        expect(await read(unscheduled())).toEqual({ reason: "its pod cannot be scheduled: 0/3 nodes", lasting: true });
        expect(await read(unscheduled("2030-01-01T00:09:55Z"))).toBeUndefined();
        for (const help of ["TriggeredScaleUp", "Nominated", "Provisioning"])
            expect(await read(unscheduled(), help)).toBeUndefined();
        const justProvisioned = {
            reason: "ProvisioningSucceeded",
            lastTimestamp: new Date(NOW - 1000),
            involvedObject: {},
            metadata: {},
        };
        expect(await problemOf(unscheduled(), NOW, async () => [justProvisioned])).toBeUndefined();
        expect((await read(unscheduled(), "Provisioning", "ProvisioningFailed"))?.reason).toBe(
            "its claim has no volume: why",
        );
    });

    test("proves an empty disk only while etcd has not started since", () => {
        const terminated = { exitCode: 1, message: "cannot fetch cluster info from peer urls" };
        expect(exitedOnEmptyDisk(container({ state: { terminated } }))).toBe(true);
        expect(exitedOnEmptyDisk(container({ state: { running: {} }, lastState: { terminated } }))).toBe(false);
    });

    test("shows a host that is down by a pod that outlives its grace period", () => {
        const ending = (deletionTimestamp: string) => ({
            metadata: { deletionTimestamp: new Date(deletionTimestamp) },
        });
        expect(isStuckEnding(ending("2030-01-01T00:09:00Z"), NOW)).toBe(true);
        expect(isStuckEnding(ending("2030-01-01T00:10:20Z"), NOW)).toBe(false);
    });
});

test("quantities are compared by value", () => {
    expect(["1Gi", "1024Mi", "1.5G", "1e3", "100m", "1E", "1GB", ""].map(bytesOf)).toEqual([
        2 ** 30,
        2 ** 30,
        1.5e9,
        1000,
        0.1,
        1e18,
        undefined,
        undefined,
    ]);
});

test.for<[keyof typeof CHECKS, unknown, string]>([
    ["namespace", "Prod", "lower-case letters"],
    ["namespace", "../secrets", "lower-case letters"],
    ["image", "quay.io/coreos/etcd", "an object with any of repository"],
    ["image", { repository: "quay.io/coreos/etcd:v3.6.17" }, "with no tag"],
    ["image", { repository: "etcd:3" }, "with no tag"],
    ["image", { digest: "abc" }, "64 hex digits"],
    ["image", { pullSecrets: [{ name: "quay" }] }, "`image.pullSecrets[0]`"],
    ["storage", { size: "10GB" }, '"10Gi"'],
    ["storage", { size: "500m" }, 'at least "256Mi"'],
    ["storage", { class: "fast" }, "It takes `className`,"],
    ["resources", { limits: { memory: "1 GB" } }, "`resources.limits.memory`"],
    ["labels", { "pulumi-etcd-cluster/node": "x" }, "which the package owns"],
    ["labels", { team: "a b" }, "up to 63 letters"],
    ["clientService", { type: "ExternalName" }, '"LoadBalancer"'],
    ["clusterDomain", "cluster.local.", "no final dot"],
])("kubernetes() refuses %s: %j", ([name, value, error]) => {
    expect(() => parse(CHECKS[name], value, name)).toThrow(error);
});

test("kubernetes() refuses a release whose learners report themselves ready", () => {
    expect(() => checkPodVersion("3.5.18")).toThrow("3.5.19 or later");
    expect(checkPodVersion("3.5.19")).toBe("3.5.19");
});

test.for<[string, object, string]>([
    ["its server's URL", {}, "the Kubernetes API server at http://127.0.0.1:"],
    ["its plugin's output", { exec: { command: "echo", args: ["secret"] } }, "its credential plugin printed no JSON"],
])("a kubeconfig's error holds no secret from %s", async ([, user, said], context) => {
    const server = createServer((socket) => socket.destroy());
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => void server.close());
    const kubeconfig = JSON.stringify({
        "current-context": "c",
        contexts: [{ name: "c", context: { cluster: "c", user: "c" } }],
        clusters: [
            { name: "c", cluster: { server: `http://me:secret@127.0.0.1:${(server.address() as AddressInfo).port}` } },
        ],
        users: [{ name: "c", user }],
    });
    const message = await new Api({ kubeconfig }, new AbortController().signal).get("/version").catch(String);
    expect(message).toContain(said);
    expect(message).not.toContain("secret");
});
