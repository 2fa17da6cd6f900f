// What users add to a pod, and around it.
import type { V1PodSpec } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { API_TYPES, schemaOfApiType } from "../../../components/platforms/kubernetes/api-types";
import { CHECKS } from "../../../components/platforms/kubernetes/check-args";
import { ingressOf } from "../../../components/platforms/kubernetes/network-policy";
import { checkMounts } from "../../../components/platforms/kubernetes/pod/check-additions";
import { podTemplate } from "../../../components/platforms/kubernetes/pod/template";
import { parse } from "../../../spec/checks";
import { UNKNOWN } from "../../../spec/unknown";

const identity = { name: "main-1-x7kq", tag: "main-b2c3", slot: 1, version: "3.6.17", revision: "r", assigned: {} };
const specOf = (args: object) => podTemplate(args, identity).spec as V1PodSpec;
const ownPods = { matchLabels: { "pulumi-etcd-cluster/cluster": "main-b2c3" } };

test("the user's rules are added to the package's, and a constraint with no selector counts the cluster's pods", () => {
    const term = { topologyKey: "rack", labelSelector: { matchLabels: { app: "db" } } };
    const constraint = { maxSkew: 1, topologyKey: "rack", whenUnsatisfiable: "DoNotSchedule" };
    const { affinity, topologySpreadConstraints } = specOf({
        spread: "required",
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
        topologySpreadConstraints: [constraint, { ...constraint, labelSelector: term.labelSelector }],
    });
    expect(affinity!.podAntiAffinity).toMatchObject({
        requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "kubernetes.io/hostname" }, term],
        preferredDuringSchedulingIgnoredDuringExecution: { length: 3 },
    });
    expect(topologySpreadConstraints!.map(({ labelSelector }) => labelSelector)).toEqual([ownPods, term.labelSelector]);
});

test("`podSpec` merges objects and named items, and replaces the rest", () => {
    const sidecar = { name: "logs", image: "logs:1", volumeMounts: [{ name: "data", mountPath: "/data" }] };
    const spec = specOf({
        tolerations: [{ key: "a" }],
        env: [{ name: "NO_PROXY", value: ".svc" }],
        volumes: [{ name: "tmp", emptyDir: {} }],
        volumeMounts: ["/tmp", "/var/tmp"].map((mountPath) => ({ name: "tmp", mountPath })),
        podSpec: {
            tolerations: [{ key: "b" }],
            automountServiceAccountToken: true,
            containers: [sidecar, { name: "etcd", livenessProbe: { periodSeconds: 30 } }],
        },
    });
    expect(spec).toMatchObject({
        tolerations: [{ key: "b" }],
        automountServiceAccountToken: true,
        volumes: [{ name: "ticket" }, { name: "tmp" }],
        containers: [
            {
                name: "etcd",
                livenessProbe: { periodSeconds: 30, failureThreshold: 12 },
                env: [{ value: ".svc" }, { name: "no_proxy", value: "*" }],
                volumeMounts: ["/var/lib/etcd", "/etc/etcd", "/tmp", "/var/tmp"].map((mountPath) => ({ mountPath })),
            },
            sidecar,
        ],
    });
});

test("of fields that exclude each other, the user's takes the place of ours", () => {
    const [valueFrom, tcpSocket] = [{ configMapKeyRef: { name: "a", key: "b" } }, { port: 2379 }];
    const [{ env, livenessProbe }] = specOf({
        env: [{ name: "NO_PROXY", valueFrom }],
        podSpec: { containers: [{ name: "etcd", livenessProbe: { tcpSocket } }] },
    }).containers;
    expect(env![0]).toEqual({ name: "NO_PROXY", valueFrom });
    expect(livenessProbe).toMatchObject({ tcpSocket, failureThreshold: 12 });
    expect(livenessProbe).not.toHaveProperty("httpGet");
});

test("a mount needs its volume, and a proxy has no volume of data", () => {
    expect(() => checkMounts({ volumeMounts: [{ name: "tmp", mountPath: "/tmp" }] }, false)).toThrow(
        'the volume "tmp", which the pod lacks',
    );
    const args = { volumeMounts: [{ name: "data", mountPath: "/data" }] };
    expect(specOf(checkMounts(args, false)).containers[0].volumeMounts).toHaveLength(3);
    expect(() => checkMounts(args, true)).toThrow('the volume "data"');
});

test.for<[keyof typeof CHECKS, unknown, string]>([
    ["env", { GOGC: "50" }, "Pass a list"],
    ["env", [{ name: "GOGC", value: 50 }], "`env[0].value`"],
    ["env", [{ value: "50" }], "`env[0].name` is missing"],
    ["env", [{ name: "ETCD_SNAPSHOT_COUNT", value: "5" }], "Put the option in `settings`"],
    ["volumes", [{ name: "data", emptyDir: {} }], "Pass another name"],
    ["volumes", [{ name: "a", configmap: { name: "a" } }], "Did you mean `configMap`?"],
    ["volumeMounts", [{ name: "a", mountPath: "/var/lib/etcd/../etcd/wal" }], "overlaps etcd's /var/lib/etcd"],
    ["volumeMounts", [{ name: "a", mountPath: "/etc" }], "overlaps etcd's /etc/etcd"],
    ["affinity", { nodeAfinity: {} }, "Did you mean `nodeAffinity`?"],
    ["tolerations", [{ key: "a", tolerationSeconds: "5m" }], "`tolerations[0].tolerationSeconds`"],
    ["topologySpreadConstraints", [{ topologyKey: "rack", maxSkew: 1 }], "whenUnsatisfiable` is missing"],
    ["serviceAccountName", "Etcd", "lower-case"],
    ["podSpec", { spec: {} }, "`podSpec` has no argument `spec`"],
    [
        "podSpec",
        { containers: [{ name: "etcd", args: ["--force-new-cluster"] }] },
        "`podSpec.containers[0].args` is set by the package",
    ],
    ["podSpec", { containers: [{ name: "etcd3", stdin: true }] }, "`podSpec.containers[0].image` is missing"],
    ["podSpec", { containers: [{ stdin: true }] }, "`podSpec.containers[0].name` is missing"],
    ["podSpec", { volumes: [{ name: "data", emptyDir: {} }] }, "Pass another name"],
    ["podSpec", { securityContext: { runAsUser: 0 } }, "Use the argument `securityContext`"],
    ["podSpec", { affinity: {} }, "Use the argument `affinity`"],
    ["podSpec", { serviceAccount: "etcd" }, "Use the argument `serviceAccountName`"],
    ["networkPolicy", true, "an object, which may be empty"],
    ["networkPolicy", { clients: [{ cidr: "10.0.0.0/8" }] }, "`networkPolicy.clients[0]` has no argument `cidr`"],
])("kubernetes() refuses %s: %j", async ([name, value, error]) => {
    const type = API_TYPES[name];
    const schemas = [CHECKS[name], ...(type ? [await schemaOfApiType(type)] : [])];
    expect(() => schemas.forEach((schema) => parse(schema, value, name))).toThrow(error);
});

test("the checks keep every field, and let an Output through", async () => {
    const podSpec = {
        hostAliases: [{ ip: "10.0.0.1", hostnames: ["a"] }],
        containers: [{ name: "etcd", env: [{ name: UNKNOWN }], livenessProbe: { httpGet: { port: 2381 } } }],
    };
    expect(parse(CHECKS.podSpec, podSpec)).toEqual(podSpec);
    expect(parse(await schemaOfApiType("V1PodSpec"), podSpec)).toEqual(podSpec);
});

test("a NetworkPolicy opens the peer port to members alone, and an empty list lets nobody else in", () => {
    const sourcesOf = (given: object, isProxy = false) =>
        Object.fromEntries(
            ingressOf(given, "main-b2c3", isProxy).map(({ ports, from }) => [ports![0].port, from ?? "anyone"]),
        );
    const [members, office] = [{ podSelector: ownPods }, { ipBlock: { cidr: "10.0.0.0/8" } }];
    const backups = { podSelector: { matchLabels: { "pulumi-etcd-cluster/backup-of": "main-b2c3" } } };
    expect(sourcesOf({})).toEqual({ 2380: [members], 2379: "anyone", 2381: "anyone" });
    expect(sourcesOf({ clients: [], metrics: [], peers: [office] })).toEqual({
        2380: [members, office],
        2379: [members, backups],
    });
    expect(sourcesOf({}, true)).toEqual({ 2379: "anyone", 2381: "anyone" });
});
