// Nodes that are processes of this machine.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { expect } from "vitest";
import { etcdPidsUnder, killEtcdUnder } from "../../support/system/processes";
import type { Cleanup } from "../../support/system/scratch";
import { Stack } from "../../support/stack";
import { memberList } from "../../support/clients/client";
import type { Bed, StackBed } from "./bed";
import { mountDisk, type Disk, type DiskNeed } from "./disk";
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

    /** Kills it, and overwrites the start of its log or of its database, as a bad disk would. */
    async damage(part: "log" | "database") {
        await this.kill();
        const member = join(this.folder, "data/member");
        const log = list(join(member, "wal")).find((file) => file.endsWith(".wal"));
        const [file, from, bytes] = part === "log" ? [log, 64, 64] : [join(member, "snap/db"), 0, 8192];
        if (!file || !existsSync(file)) return;
        const handle = await open(file, "r+");
        await handle.write(Buffer.alloc(bytes, "damaged"), 0, bytes, from).finally(() => handle.close());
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
    readonly disk: Disk;

    /** The nodes are two folders down from `nodesFolder`. */
    constructor(
        context: Cleanup,
        readonly nodesFolder: string,
        needs: DiskNeed[] = ["size"],
    ) {
        this.folder = dirname(nodesFolder);
        this.disk = mountDisk(nodesFolder, needs);
        context.onTestFinished(async () => {
            await killEtcdUnder(nodesFolder);
            this.disk.unmount();
        });
    }

    nodes() {
        return list(this.nodesFolder)
            .filter((place) => !basename(place).startsWith("."))
            .flatMap(list)
            .filter((folder) => !folder.endsWith("/last-snapshots"))
            .sort()
            .map((folder) => new LocalNode(folder));
    }

    /** Nothing else is left, and nothing else runs. `urls` are sorted. */
    async expectVoters(urls: string[], version?: string) {
        const nodes = this.nodes();
        expect(nodes.map(({ clientUrl }) => clientUrl).sort()).toEqual(urls);
        for (const node of nodes) {
            const [members, status] = await node.ask((etcd) =>
                Promise.all([memberList(etcd), etcd.maintenance.status()]),
            );
            expect(members.map(({ clientUrl, isLearner }) => !isLearner && clientUrl).sort()).toEqual(urls);
            if (version) expect(status.version).toBe(version);
        }
        expect(etcdPidsUnder(this.nodesFolder)).toHaveLength(urls.length);
    }

    expectEmpty() {
        expect([...etcdPidsUnder(this.nodesFolder), ...this.nodes()]).toEqual([]);
    }
}

export const HASTY = { join: "15s", start: "15s", change: "15s", lock: "20s", destroy: "15s" };

export class LocalStackBed extends LocalBed implements StackBed {
    readonly hasty = HASTY;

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
