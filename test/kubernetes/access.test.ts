import { createServer } from "node:http";
import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { admin, kubectl } from "../support/platforms/kubectl";
import { PodStack } from "../support/platforms/pod-stack";
import { DESTROY, UP } from "../support/stack";
import { listen } from "../support/clients/listen";
import { logInAsAdministrator } from "./administrator";

const failedUp = async (stack: PodStack) => Promise.reject(new Error(await stack.fails(...UP)));

describe("a run", () => {
    test("changes nothing anywhere once the ambient context leads to another cluster", async (context) => {
        const changes: string[] = [];
        const other = createServer(({ method, url }, response) => {
            if (method !== "GET") changes.push(`${method} ${url}`);
            const isNamespace = /^\/api\/v1\/namespaces\/[^/]+$/.test(url!);
            response
                .writeHead(isNamespace ? 200 : 404)
                .end(JSON.stringify(isNamespace ? { metadata: { uid: "another" } } : { kind: "Status" }));
        });
        const elsewhere = `http://127.0.0.1:${await listen(context, other)}`;

        const stack = await PodStack.create(context);
        stack.ambient = true;
        stack.env.KUBECONFIG = stack.kubeconfig;
        stack.writeKubeconfig({ current: "ours" });
        const first = await stack.declare("size: 1").up();

        await stack.ok("preview", "--expect-no-changes");

        stack.writeKubeconfig({ current: "nowhere", elsewhere });
        const refusal = `the context "nowhere" leads to another Kubernetes cluster (${elsewhere})`;
        expect(await stack.fails(...DESTROY)).toContain(refusal);
        await followAdvice("kubernetes-login", {
            meet: () => failedUp(stack.declare("size: 3")),
            advice: /the context "nowhere" leads to another Kubernetes cluster.* Switch back/,
            async follow() {
                expect(changes).toEqual([]);
                await stack.expectLive(first);
                // The same cluster under another address is still home.
                const { cluster } = admin.selection;
                stack.writeKubeconfig({ current: "ours", cluster: { ...cluster, server: `${cluster.server}/` } });
                await stack.declare("size: 1").ok(...UP);
            },
            expectHealthy: () => stack.expectLive(first),
        });
        await stack.destroy();
    });

    test("names a missing permission before it makes any object, and keeps the kubeconfig secret", async (context) => {
        const stack = await PodStack.create(context);
        stack.pod = 'storage: { size: "10GB" }';
        expect(await stack.declare().fails("preview")).toContain('`storage.size` is "10GB"');

        stack.pod = "";
        const rules = JSON.parse(await stack.kubectl("get", "role", "pulumi-etcd-cluster", "-o", "jsonpath={.rules}"));
        const setRules = (kept: object[]) =>
            stack.kubectl(
                "patch",
                "role",
                "pulumi-etcd-cluster",
                "--type=merge",
                "-p",
                JSON.stringify({ rules: kept }),
            );
        await setRules(
            rules.filter(({ resources }: { resources: string[] }) => !resources.includes("pods/portforward")),
        );
        await followAdvice("kubernetes-permissions", {
            meet: () => failedUp(stack.declare("size: 1")),
            advice: /may not get pods\/exec, create pods\/exec, get pods\/portforward, create pods\/portforward\. Grant it the Role/,
            async follow() {
                await stack.expectNothingLeft();
                await setRules(rules);
            },
            expectHealthy: () => stack.up(),
        });
        const [stored] = stack.resources(":KubernetesAccess");
        expect(stored.outputs).toMatchObject({
            namespace: stack.namespace,
            kubeconfig: { ciphertext: expect.any(String) },
        });
        expect(JSON.stringify(stored)).not.toContain("plugin.js");
    });

    test("names a missing namespace", async (context) => {
        const stack = await PodStack.create(context);
        logInAsAdministrator(stack);
        await kubectl("delete", "namespace", stack.namespace);
        await followAdvice("namespace-missing", {
            meet: () => failedUp(stack.declare("size: 1")),
            advice: /`namespace` is "(.+?)", which .* Create the namespace/,
            follow: ([, namespace]) => kubectl("create", "namespace", namespace),
            expectHealthy: () => stack.up(),
        });
    });
});
