import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { V1EndpointSlice, V1Pod } from "@kubernetes/client-node";
// A tunnel would load this at its first connection, which on a busy machine takes longer than that call's deadline.
import "@kubernetes/client-node/dist/portforward.js";
import type { Etcd3 } from "etcd3";
import { expect } from "vitest";
import { portForward } from "../../../drivers/kubernetes/client/port-forward";
import type { Tunnel } from "../../../drivers/tunnel";
import { withClient } from "../clients/client";
import { expectEventually, until } from "../system/waiting";
import type { Cleanup } from "../system/scratch";
import { PACKAGE, ROOT, Stack, type Outputs } from "../stack";
import { admin, apply, kubectl, storageClass, unique } from "./kubectl";

const PLUGIN = `
    const { apiVersion, kind } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    console.log(JSON.stringify({ apiVersion, kind, status: { token: require("fs").readFileSync(process.argv[2], "utf8") } }));`;

/**
 * A stack in a `restricted` namespace of its own. Its user logs in through a credential plugin, and has the
 * documented Role and nothing else.
 */
export class PodStack extends Stack {
    override defaults = "backup: false";
    readonly namespace = unique("etcd-test");
    className = "";
    /** The insides of the object literal that `kubernetes()` is given, and of its `storage`. */
    pod = "";
    storage = "";
    /** Code for the provider's arguments. */
    providerArgs = `{ kubeconfig: require("fs").readFileSync(${JSON.stringify(this.kubeconfig)}, "utf8"), context: "ours" }`;
    /** Leave the provider out, so that the ambient context counts. */
    ambient = false;
    private readonly tunnels = new Map<string, Tunnel>();

    static override async create(context: Cleanup, options: Parameters<typeof storageClass>[1] = {}) {
        const stack = await new PodStack(context).init();
        stack.link("@pulumi/kubernetes");
        stack.className = await storageClass(context, options);
        await stack.makeNamespace();
        if (PACKAGE !== ROOT) await stack.allowEarlierRelease();
        stack.writeKubeconfig();
        stack.env.KUBECONFIG = join(stack.folder, "no-such-file");
        return stack;
    }

    get kubeconfig() {
        return join(this.folder, "my kubeconfig");
    }

    writeKubeconfig({
        current = "nowhere",
        elsewhere = "https://127.0.0.1:1",
        cluster = admin.selection.cluster,
    } = {}) {
        const exec = {
            apiVersion: "client.authentication.k8s.io/v1",
            interactiveMode: "Never",
            command: process.execPath,
            args: [join(this.folder, "plugin.js"), join(this.folder, "token")],
        };
        const file = {
            "current-context": current,
            clusters: [
                { name: "nowhere", cluster: { server: elsewhere } },
                { name: "ours", cluster },
            ],
            users: [{ name: "deployer", user: { exec } }],
            contexts: ["nowhere", "ours"].map((name) => ({
                name,
                context: { cluster: name, user: "deployer", namespace: this.namespace },
            })),
        };
        this.write("my kubeconfig", JSON.stringify(file));
    }

    override declare(args = "", { name = "main", after = "" } = {}) {
        const storage = `storage: { className: "${this.className}", size: "1Gi", ${this.storage} }`;
        this.platform = `require("pulumi-etcd-cluster/kubernetes").kubernetes({ ${storage}, resources: {}, ${this.pod} })`;
        const opts = this.ambient
            ? ""
            : `providers: [new (require("@pulumi/kubernetes").Provider)("ours", ${this.providerArgs})]`;
        return super.declare(args, { name, opts, after });
    }

    kubectl(...args: string[]) {
        return kubectl("--namespace", this.namespace, ...args);
    }

    /** Gives the user one of Kubernetes' built-in roles, in place of the documented one. */
    async grant(role: "edit" | "view") {
        await this.bind(role, `--clusterrole=${role}`);
        await this.kubectl("delete", "rolebinding", "deployer");
    }

    /** Earlier releases rolled a pod back through its StatefulSet's status, and refuse a user who may not. */
    async allowEarlierRelease() {
        await this.kubectl("create", "role", "status", "--verb=patch", "--resource=statefulsets/status");
        await this.bind("status", "--role=status");
    }

    /** Before Kubernetes 1.35, only a Node tells its zone. */
    async allowNodes() {
        await kubectl("create", "clusterrole", this.namespace, "--verb=get", "--resource=nodes");
        await this.bind(this.namespace, `--clusterrole=${this.namespace}`, "clusterrolebinding");
        this.context.onTestFinished(
            async () => void (await kubectl("delete", "clusterrole,clusterrolebinding", this.namespace)),
        );
    }

    may(...action: string[]) {
        const user = `--as=system:serviceaccount:${this.namespace}:deployer`;
        return this.kubectl("auth", "can-i", ...action, user).then(Boolean, (error) =>
            /^no\b/.test(error.stdout) ? false : Promise.reject(error),
        );
    }

    async names(kinds: string) {
        return (await this.kubectl("get", kinds, "-o", "name"))
            .split("\n")
            .filter((name) => name && !name.endsWith("kube-root-ca.crt"));
    }

    async pods() {
        return (await admin.get<{ items: V1Pod[] }>(`/api/v1/namespaces/${this.namespace}/pods`))!.items;
    }

    async podOf({ name }: { name: string }) {
        return (await this.pods()).find(({ metadata }) => metadata!.name === `${name}-0`);
    }

    /** What changes when a pod is made again or its etcd restarts. */
    async lives() {
        return (await this.pods()).map(
            ({ metadata, status }) =>
                `${metadata!.name} ${metadata!.uid} ${status!.containerStatuses?.[0].restartCount}`,
        );
    }

    /** The members to which the client Service sends traffic. */
    async behindEndpoint({ endpoint }: Outputs) {
        const selector = `kubernetes.io/service-name=${new URL(endpoint!).hostname.split(".")[0]}`;
        const slices = await this.kubectl("get", "endpointslices", "-l", selector, "-o", "json");
        return (JSON.parse(slices).items as V1EndpointSlice[])
            .flatMap(({ endpoints }) => endpoints ?? [])
            .filter(({ conditions }) => conditions?.ready)
            .map(({ targetRef }) => targetRef!.name!.replace(/-0$/, ""))
            .sort();
    }

    ask<Result>(url: string, outputs: Outputs, use: (client: Etcd3) => PromiseLike<Result>) {
        return withClient(url, this.login(outputs), use);
    }

    override login(outputs: Outputs) {
        return { ...outputs, reach: this.reach };
    }

    override async expectLive(outputs: Outputs) {
        await this.expectListed(outputs);
        const expected = outputs.members.toSorted((a, b) => a.name.localeCompare(b.name));
        const ofMembers = (names: string[]) => names.filter((name) => !name.includes("-backup-"));
        expect(ofMembers(await this.names("secrets"))).toEqual(expected.map(({ name }) => `secret/${name}`));
        expect(ofMembers((await this.pods()).map(({ metadata }) => metadata!.name!))).toEqual(
            expected.map(({ name }) => `${name}-0`),
        );
    }

    override async expectNothingLeft() {
        await this.expectOnly([]);
    }

    /** Kubernetes collects what belonged to a deleted object a moment later. */
    async expectOnly(expected: string[], kinds = "all,secrets,configmaps,pvc,pdb,controllerrevisions,endpointslices") {
        await expectEventually(() => this.names(kinds), expected);
    }

    private readonly reach = (url: string) => {
        const pod = `${new URL(url).hostname.split(".")[0]}-0`;
        if (!this.tunnels.has(pod))
            this.tunnels.set(pod, portForward(admin, { namespace: this.namespace, pod, port: 2379 }));
        return this.tunnels.get(pod)!.address;
    };

    private bind(name: string, role: string, kind = "rolebinding") {
        return this.kubectl("create", kind, name, role, `--serviceaccount=${this.namespace}:deployer`);
    }

    private async makeNamespace() {
        const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
        await apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: this.namespace, labels } });
        this.context.onTestFinished(async () => {
            for (const tunnel of this.tunnels.values()) tunnel.close();
            await kubectl("delete", "namespace", this.namespace, "--wait=false");
        });
        await apply(readFileSync(join(ROOT, "examples/kubernetes/role.yaml"), "utf8"), "--namespace", this.namespace);
        await this.kubectl("create", "serviceaccount", "deployer");
        await this.bind("deployer", "--role=pulumi-etcd-cluster");
        await until("pods can be made", async () =>
            (await this.names("serviceaccounts")).includes("serviceaccount/default"),
        );
        this.write("token", (await this.kubectl("create", "token", "deployer")).trim());
        this.write("plugin.js", PLUGIN);
    }
}
