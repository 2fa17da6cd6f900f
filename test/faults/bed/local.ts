// Nodes that are processes of this machine.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { etcdPidsUnder, killEtcdUnder, type Cleanup } from "../../support/scratch";
import { Stack } from "../../support/stack";
import type { Bed, StackBed } from "./bed";
import { mountDisk } from "./disk";
import { ifPresent, Node } from "./nodes";

export class LocalNode extends Node {
    readonly id: string;
    readonly port: number;
    readonly clientUrl: string;
    readonly peerUrl: string;

    constructor(readonly folder: string) {
        super();
        this.id = basename(folder);
        this.port = Number(this.id.split("-").at(-1));
        [this.clientUrl, this.peerUrl] = [0, 1].map((offset) => `https://127.0.0.1:${this.port + offset}`);
    }

    get pid(): number | undefined {
        return etcdPidsUnder(this.folder)[0];
    }

    kill() {
        return killEtcdUnder(this.folder);
    }

    async wipe() {
        await this.kill();
        rmSync(join(this.folder, "data"), { recursive: true, force: true });
    }

    protected readTicket() {
        return readFileSync(join(this.folder, "etcd.json"), "utf8");
    }

    protected get hasData() {
        return ["data", "data.seed"].some((name) => existsSync(join(this.folder, name)));
    }

    protected tlsFile(name: string) {
        return readFileSync(join(this.folder, "tls", name), "utf8");
    }
}

const list = (folder: string) => (ifPresent(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));

export class LocalBed implements Bed {
    readonly folder: string;

    /** The nodes are two folders down from `nodesFolder`. */
    constructor(
        context: Cleanup,
        readonly nodesFolder: string,
    ) {
        this.folder = dirname(nodesFolder);
        const unmount = mountDisk(nodesFolder);
        context.onTestFinished(async () => {
            await killEtcdUnder(nodesFolder);
            unmount();
        });
    }

    nodes() {
        return list(this.nodesFolder)
            .flatMap(list)
            .filter((folder) => !folder.endsWith("/last-snapshots"))
            .sort()
            .map((folder) => new LocalNode(folder));
    }
}

export class LocalStackBed extends LocalBed implements StackBed {
    readonly hasty = { join: "15s", start: "15s", change: "15s", lock: "20s", destroy: "15s" };

    private constructor(
        context: Cleanup,
        readonly stack: Stack,
    ) {
        super(context, stack.nodesFolder);
    }

    static async create(context: Cleanup) {
        return new LocalStackBed(context, await Stack.create(context));
    }

    async provide(place: string) {
        this.stack.platform = this.stack.local(place);
    }
}
