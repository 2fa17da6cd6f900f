// A trial's pods, in a namespace of their own on the Kubernetes test bed.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { V1PersistentVolumeClaim, V1Pod, V1Secret, V1Service } from "@kubernetes/client-node";
import { PeerLink } from "../../support/clients/proxies";
import { admin, BED, storageClass } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { expectEventually } from "../../support/system/waiting";
import type { Cleanup } from "../../support/system/scratch";
import type { StackBed } from "../bed/bed";
import { PodNode, VOLUMES } from "./node";

if (!BED) throw new Error("The campaign needs our own test bed. Use `npm run test:faults:kubernetes`.");

// As on the local platform, the members' data is in memory.
mkdirSync(VOLUMES, { recursive: true });
execFileSync("mount", ["-t", "tmpfs", "-o", "size=8g", "volumes", VOLUMES]);

/** For five members, two that a reverted shrink has erased, and three claims that are lost. */
const VOLUMES_OF_A_CLASS = 10;

export class PodBed implements StackBed {
    readonly hasty = { join: "30s", start: "30s", change: "20s", lock: "20s", destroy: "20s", place: "40s" };
    readonly folder: string;
    private seen: PodNode[] = [];
    private readonly classes: Map<string, string>;
    /** Of each Service that there has been, by name. */
    private readonly addresses = new Map<string, string>();

    private constructor(
        private readonly context: Cleanup,
        readonly stack: PodStack,
        /** All that the stack's runs send to the API server goes through it, so that a trial can stop it alone. */
        readonly relay: PeerLink,
        readonly relayPort: string,
    ) {
        this.folder = stack.folder;
        this.classes = new Map([["first", stack.className]]);
        context.onTestFinished(() => this.deleteVolumes());
    }

    static async create(context: Cleanup) {
        const stack = await PodStack.create(context, { volumes: VOLUMES_OF_A_CLASS });
        // Dozens of members share two cores, and Go would spend much of them on idle threads.
        stack.pod = `env: [{ name: "GOMAXPROCS", value: "1" }, { name: "GOGC", value: "300" }]`;
        const { cluster } = admin.selection;
        const relay = new PeerLink(Number(new URL(cluster.server).port));
        const { port } = new URL(await relay.listen(context));
        stack.writeKubeconfig({ cluster: { ...cluster, server: `https://127.0.0.1:${port}` } });
        return new PodBed(context, stack, relay, port);
    }

    async provide(place: string) {
        if (!this.classes.has(place))
            this.classes.set(place, await storageClass(this.context, { volumes: VOLUMES_OF_A_CLASS }));
        this.stack.className = this.classes.get(place)!;
    }

    nodes() {
        return this.seen;
    }

    async look() {
        const [services, pods, secrets, claims] = await Promise.all([
            this.list<V1Service>("services"),
            this.list<V1Pod>("pods"),
            this.list<V1Secret>("secrets"),
            this.list<V1PersistentVolumeClaim>("persistentvolumeclaims"),
        ]);
        for (const [name, { spec }] of services) this.addresses.set(name, spec!.clusterIP!);
        // Clients go through the members' Services, whose names do not resolve outside a pod.
        const reach = async (url: string) => `${this.addresses.get(new URL(url).hostname.split(".")[0])}:2379`;
        this.seen = [...services]
            .filter(([, { spec }]) => spec!.ports!.some(({ name }) => name === "peer"))
            .map(([name]) => {
                const objects = {
                    pod: pods.get(`${name}-0`),
                    secret: secrets.get(name),
                    claim: claims.get(`data-${name}-0`),
                };
                return new PodNode(this.stack.namespace, name, objects, reach);
            });
    }

    async expectOnly(members: { name: string }[]) {
        const claims = async () => [...(await this.list("persistentvolumeclaims")).keys()];
        await expectEventually(claims, members.map(({ name }) => `data-${name}-0`).sort());
    }

    /** By name, and in its order. */
    private async list<Item extends { metadata?: { name?: string } }>(kind: string) {
        const { items } = (await admin.get<{ items: Item[] }>(`/api/v1/namespaces/${this.stack.namespace}/${kind}`))!;
        return new Map(items.map((item) => [item.metadata!.name!, item]));
    }

    /** Nothing reclaims them, and each holds 128 MB of log. */
    private async deleteVolumes() {
        const isOurs = (name: string) => [...this.classes.values()].some((prefix) => name.startsWith(`${prefix}-`));
        for (const name of readdirSync(VOLUMES).filter(isOurs)) {
            await admin.delete(`/api/v1/persistentvolumes/${name}`);
            rmSync(join(VOLUMES, name), { recursive: true, force: true });
        }
    }
}
