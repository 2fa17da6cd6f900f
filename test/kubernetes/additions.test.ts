import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { contentsOf } from "../support/clients/client";
import { BED, kubectl } from "../support/platforms/kubectl";
import { PodStack } from "../support/platforms/pod-stack";
import { UP, type Outputs } from "../support/stack";

const HELPER = `image: "docker.io/curlimages/curl:8.11.1", volumeMounts: [{ name: "notes", mountPath: "/notes" }],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } }`;
const ADDITIONS = `serviceAccountName: "deployer", env: [{ name: "GOMEMLIMIT", value: "200MiB" }],
    volumes: [{ name: "notes", emptyDir: {} }], volumeMounts: [{ name: "notes", mountPath: "/notes" }],
    topologySpreadConstraints: [{ maxSkew: 1, topologyKey: "rack", whenUnsatisfiable: "ScheduleAnyway" }],
    podSpec: {
        initContainers: [{ name: "first", command: ["true"], ${HELPER} }],
        containers: [{ name: "etcd", livenessProbe: { periodSeconds: 30 } }],
    }`;

describe.concurrent("pods", () => {
    test("take additions through the gates, and have their old data reported and pruned", async (context) => {
        const stack = await PodStack.create(context);
        const base = `backup: { directory: ${JSON.stringify(join(stack.folder, "backups"))} }`;
        const after = 'module.exports.snapshot = new etcd.Snapshot("now", { cluster }).location;';
        const first = (await stack.declare(base, { after }).up()) as Outputs & { snapshot: string };

        stack.pod = "podSpec: { hostAliasses: [] }";
        expect(await stack.declare(base).fails("preview")).toMatch(
            /error: `podSpec` has no .* Did you mean `hostAliases`/,
        );
        stack.pod = `nodeSelector: (async () => {
            await require("timers/promises").setImmediate();
            throw new Error("no such pool");
        })()`;
        expect(await stack.declare(base).fails("preview")).toContain("no such pool");

        const unknown = 'new etcd.Cluster("other", { size: 1 }).clusterId';
        stack.pod = `volumes: [{ name: "a", configmap: { name: ${unknown} } }]`;
        expect(await stack.declare(base).fails("preview")).toContain("Did you mean `configMap`?");

        const witness = stack.witness(first);
        stack.pod = ADDITIONS;
        expect((await stack.declare(base).up()).members).toEqual(first.members);
        await witness.verify(first.clientUrls);
        for (const { spec } of await stack.pods()) {
            expect(spec).toMatchObject({
                serviceAccountName: "deployer",
                topologySpreadConstraints: [{ topologyKey: "rack" }],
                initContainers: [{ name: "first" }],
                containers: [{ env: [{}, {}, { name: "GOMEMLIMIT" }], livenessProbe: { periodSeconds: 30 } }],
            });
        }

        const restore = `${base}, restore: { from: ${JSON.stringify(first.snapshot)} }`;
        stack.pod = ADDITIONS.replace('serviceAccountName: "deployer",', "");
        const restored = await stack.declare(restore).up();
        expect((await stack.pods()).map(({ spec }) => spec!.serviceAccountName)).toEqual(Array(3).fill("default"));
        const volumes = JSON.parse(await stack.kubectl("get", "pvc", "-o", "json")).items;
        const folders = () => volumes.map(({ spec }) => readdirSync(join("/var/lib/volumes", spec.volumeName)).length);
        const report = await stack.ok("preview", "--expect-no-changes");
        expect(new Set(report.match(/\d{8}T\d{9}Z on main-\d/g)).size).toBe(3);
        if (BED) expect(folders()).toEqual([2, 2, 2]);

        const [lives, { pod }] = [await stack.lives(), stack];
        const prune = (more = "") => (
            (stack.pod = `${pod}, ${more}`),
            stack.declare(`${restore}, pruneAfter: "1s"`).ok(...UP)
        );
        expect(await prune('helperResources: { requests: { cpu: "1000" } }')).toMatch(
            /Could not delete .* cannot start/,
        );
        const pruning = await prune();
        expect(new Set(pruning.match(/Deleted \d{8}T\d{9}Z on main-\d/g)).size).toBe(3);
        if (BED) expect(folders()).toEqual([1, 1, 1]);
        expect(await stack.lives()).toEqual(lives);
        expect(await contentsOf(restored.clientUrls, stack.login(restored))).toEqual([]);
        expect(await stack.ok("preview", "--expect-no-changes")).not.toMatch(/pruneAfter/);
    });

    test("get a NetworkPolicy with no restart, and serve a client in another namespace", async (context) => {
        const [stack, client] = await Promise.all([PodStack.create(context), PodStack.create(context, { volumes: 0 })]);
        await client.kubectl(
            "create",
            "rolebinding",
            "other",
            "--clusterrole=edit",
            `--serviceaccount=${stack.namespace}:deployer`,
        );
        let after = `const proxy = new etcd.Proxy("front", { cluster, size: 1 });
            const { ClientSecret } = require("pulumi-etcd-cluster/kubernetes");
            module.exports.secrets = [undefined, proxy].map((via, index) =>
                new ClientSecret("App " + index, { cluster, commonName: "app", namespace: "${client.namespace}", proxy: via }).name);`;
        await stack.declare("size: 1", { after }).ok(...UP);
        const { secrets, version, endpoint } = (await stack.outputs()) as Outputs & { secrets: string[] };

        const lives = await stack.lives();
        const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": client.namespace } };
        stack.pod = `networkPolicy: { clients: ${JSON.stringify([{ namespaceSelector }])}, metrics: [] }`;
        after = after.replace('"App "', '"Shop "').replace("via })", 'via }, { aliases: [{ name: "App " + index }] })');
        await stack.declare("size: 1", { after }).ok(...UP);
        expect(await stack.outputs()).toMatchObject({ secrets });
        expect(await stack.lives()).toEqual(lives);
        const { resources } = JSON.parse(await stack.ok("stack", "export")).deployment;
        const policyOf = (name: string) => resources.find(({ urn }) => urn.endsWith(`NetworkPolicy::${name}`));
        expect(policyOf("front-members").dependencies).toContain(policyOf("main").urn);
        // The bed's network enforces no policy. Kubernetes tells which pods each selector finds.
        const { items } = JSON.parse(await stack.kubectl("get", "networkpolicies", "-o", "json"));
        const podsOf = async ({ podSelector }) => {
            const selector = Object.entries(podSelector.matchLabels)[0].join("=");
            return (await stack.kubectl("get", "pods", "-l", selector, "-o", "name")).match(/main|front/g) ?? [];
        };
        const allowed: string[] = [];
        for (const { spec } of items)
            for (const { ports, from } of spec.ingress)
                for (const peer of from.filter(({ podSelector }) => podSelector))
                    for (const source of await podsOf(peer))
                        allowed.push(`${source} to ${await podsOf(spec)}:${ports[0].port}`);
        expect(allowed.sort()).toEqual([
            "front to front:2379",
            "front to main:2379",
            "main to main:2379",
            "main to main:2380",
        ]);

        const endpoints: string[] = [];
        for (const secretName of secrets) {
            const container = {
                name: secretName,
                image: `gcr.io/etcd-development/etcd:v${version}`,
                command: [
                    "etcdctl",
                    "--cacert=/tls/ca.crt",
                    "--cert=/tls/tls.crt",
                    "--key=/tls/tls.key",
                    "put",
                    "a",
                    "b",
                ],
                env: [
                    { name: "ETCDCTL_ENDPOINTS", valueFrom: { secretKeyRef: { name: secretName, key: "endpoints" } } },
                ],
                volumeMounts: [{ name: "tls", mountPath: "/tls" }],
                securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
            };
            const securityContext = {
                runAsNonRoot: true,
                runAsUser: 65532,
                seccompProfile: { type: "RuntimeDefault" },
            };
            const spec = {
                securityContext,
                containers: [container],
                volumes: [{ name: "tls", secret: { secretName } }],
            };
            await client.kubectl(
                "run",
                secretName,
                "--image=unused",
                "--restart=Never",
                `--overrides=${JSON.stringify({ spec })}`,
            );
            await client.kubectl(
                "wait",
                `pod/${secretName}`,
                "--for=jsonpath={.status.phase}=Succeeded",
                "--timeout=90s",
            );
            endpoints.push(atob(await client.kubectl("get", "secret", secretName, "-o", "jsonpath={.data.endpoints}")));
        }
        expect(endpoints).toEqual([endpoint, expect.stringContaining("//front-client-")]);
        await stack.destroy();
        expect(await kubectl("get", "secrets,networkpolicies", "-n", client.namespace, "-o", "name")).toBe("");
    });
});
