// What one node with no cgroups cannot show: the objects that we declare.
import { createServer } from "node:net";
import type { V1PodSpec } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { checkPodVersion, CHECKS } from "../../../components/platforms/kubernetes/check-args";
import { cronJobNameOf } from "../../../components/platforms/kubernetes/cron-job";
import { helperResourcesOf, withRoomForSnapshot } from "../../../components/platforms/kubernetes/helper-resources";
import { podTemplate, revisionOf } from "../../../components/platforms/kubernetes/pod/template";
import { Api } from "../../../drivers/kubernetes/client/api";
import { bytesOf } from "../../../drivers/kubernetes/quantity";
import { Pool } from "../../../drivers/pool";
import { parse } from "../../../spec/checks";
import { listen } from "../../support/clients/listen";

const identity = { name: "main-1-x7kq", tag: "main-b2c3", slot: 1, version: "3.6.17", revision: "r", assigned: {} };
const digest = `sha256:${"0".repeat(64)}`;

describe("a pod", () => {
    test("must keep away from the other slots' hosts, or from the zones of its round of three slots", () => {
        const required = (args: object, slot: number) =>
            (podTemplate(args, { ...identity, slot }).spec as V1PodSpec).affinity!.podAntiAffinity!
                .requiredDuringSchedulingIgnoredDuringExecution;
        const term = (topologyKey: string, operator: string, values: string[]) => ({
            topologyKey,
            labelSelector: {
                matchLabels: { "pulumi-etcd-cluster/cluster": "main-b2c3" },
                matchExpressions: [{ key: "pulumi-etcd-cluster/slot", operator, values }],
            },
        });
        expect(required({}, 1)).toBeUndefined();
        expect(required({ spread: "required" }, 1)).toEqual([term("kubernetes.io/hostname", "NotIn", ["1"])]);
        expect(required({ zones: "required" }, 1)).toEqual([term("topology.kubernetes.io/zone", "In", ["0", "2"])]);
        expect(required({ zones: "required" }, 3)).toEqual([term("topology.kubernetes.io/zone", "In", ["4", "5"])]);
    });

    test("has the SELinux level of its cluster, unless its namespace or the user gives it one", () => {
        const levelOf = (pod: object, args = {}) =>
            (podTemplate(args, { ...identity, ...pod }).spec as V1PodSpec).securityContext!.seLinuxOptions!.level;
        const assigned = { seLinuxOptions: { level: "s0:c1,c2" } };
        expect(levelOf({})).toMatch(/^s0:c\d+,c\d+$/);
        expect(levelOf({ name: "main-2-abcd", slot: 2 })).toBe(levelOf({}));
        expect(levelOf({ tag: "other-b2c3" })).not.toBe(levelOf({}));
        expect(levelOf({ assigned })).toBe("s0:c1,c2");
        expect(levelOf({ assigned }, { securityContext: { seLinuxOptions: {} } })).toBeUndefined();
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

test("helper containers take the members' limits, and ask for room for a snapshot", () => {
    const limits = { memory: "8Gi", "hugepages-2Mi": "1Gi" };
    expect(withRoomForSnapshot(helperResourcesOf({ limits }), "10Gi")).toEqual({
        requests: { cpu: "10m", memory: "32Mi", "ephemeral-storage": "5Gi" },
        limits: { memory: "8Gi" },
    });
    expect(withRoomForSnapshot({}, "1Gi")).toEqual({ requests: { "ephemeral-storage": "1Gi" } });
});

test("a CronJob's name leaves room for its Jobs' names, and differs with the end of a long tag", () => {
    const [one, other] = ["x7kq", "b2c3"].map((end) => cronJobNameOf(`${"a".repeat(40)}-${end}`));
    expect(one).toHaveLength(52);
    expect(one).not.toBe(other);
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
    ["securityContext", { runAsUser: -1 }, "`securityContext.runAsUser`"],
    ["securityContext", { runAsUsers: 1 }, "Did you mean `runAsUser`?"],
    ["helperResources", { requests: { memory: "1 GB" } }, "`helperResources.requests.memory`"],
    ["zones", ["a", "b"], '"preferred" or "required"'],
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
    const kubeconfig = JSON.stringify({
        "current-context": "c",
        contexts: [{ name: "c", context: { cluster: "c", user: "c" } }],
        clusters: [{ name: "c", cluster: { server: `http://me:secret@127.0.0.1:${await listen(context, server)}` } }],
        users: [{ name: "c", user }],
    });
    const message = await new Api({ kubeconfig }, new Pool()).get("/version").catch(String);
    expect(message).toContain(said);
    expect(message).not.toContain("secret");
});
