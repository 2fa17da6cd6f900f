// A node that is a pod. The bed's pods are processes in its own pid namespace, and their volumes are folders.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { V1PersistentVolumeClaim, V1Pod, V1Secret } from "@kubernetes/client-node";
import type { Etcd3 } from "etcd3";
import { ANNOTATIONS } from "../../../drivers/kubernetes/names";
import { withClient, type Credentials } from "../../support/clients/client";
import { processes } from "../../support/system/processes";
import { ifPresent } from "../bed/nodes";
import { SupervisedNode } from "../bed/supervised";

export const VOLUMES = "/var/lib/volumes";

/** Empty for a process that has just ended. */
function fromProc(pid: number | undefined, file: string) {
    return ifPresent(() => readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? "";
}

export class PodNode extends SupervisedNode {
    readonly id: string;
    readonly clientUrl: string;
    readonly peerUrl: string;
    readonly podPath: string;
    readonly claimPath: string;

    constructor(
        namespace: string,
        readonly name: string,
        readonly objects: { pod?: V1Pod; secret?: V1Secret; claim?: V1PersistentVolumeClaim },
        private readonly reach: Credentials["reach"],
    ) {
        super();
        this.id = `${namespace}/${name}`;
        [this.clientUrl, this.peerUrl] = [2379, 2380].map(
            (port) => `https://${name}.${namespace}.svc.cluster.local:${port}`,
        );
        this.podPath = `/api/v1/namespaces/${namespace}/pods/${name}-0`;
        this.claimPath = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/data-${name}-0`;
    }

    get pid() {
        const isOurs = (pid: number) => fromProc(pid, "environ").includes(`HOSTNAME=${this.name}-0\0`);
        return processes().find(({ pid, command }) => command.startsWith("/usr/local/bin/etcd ") && isOurs(pid))?.pid;
    }

    /** To Kubernetes, at the bed's last look. */
    get looksReady() {
        const { metadata, status } = this.objects.pod ?? {};
        const isReady = status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
        return isReady === true && !metadata?.deletionTimestamp;
    }

    override get login() {
        return { ...super.login, reach: this.reach };
    }

    /** At the pod's own address. Its Service, and even its status, lag behind what the package has seen. */
    override async ask<Result>(use: (client: Etcd3) => PromiseLike<Result>) {
        const [, address] =
            new RegExp(`^(\\S+)\\s+${this.name}-0\\b`, "m").exec(fromProc(this.pid, "root/etc/hosts")) ?? [];
        if (!address) throw new Error(`${this.name} does not run`);
        return withClient(this.clientUrl, { ...this.login, reach: async () => `${address}:2379` }, use);
    }

    protected readTicket() {
        return this.objects.secret && this.tlsFile("etcd.json");
    }

    protected get dataFolders() {
        const volume = this.objects.claim?.spec?.volumeName;
        const names = volume && ifPresent(() => readdirSync(join(VOLUMES, volume)));
        return names ? names.map((name) => join(VOLUMES, volume, name)) : [];
    }

    protected get hasData() {
        const annotations = this.objects.claim?.metadata?.annotations ?? {};
        const inUse = [
            JSON.parse(this.ticket ?? "{}")["data-dir"],
            annotations[ANNOTATIONS.data],
            annotations[ANNOTATIONS.seed],
        ];
        return this.dataFolders.some(
            (folder) =>
                inUse.some((path) => path && basename(path) === basename(folder)) && existsSync(join(folder, "member")),
        );
    }

    protected tlsFile(name: string) {
        return Buffer.from(this.objects.secret!.data![name], "base64").toString();
    }
}
