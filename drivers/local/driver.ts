import { mkdir, readdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { NodeLayout } from "../../etcd/config";
import { etcdProgram, type Target } from "../../etcd/releases";
import type { Driver, NodeSpec, NodeState, TicketFiles } from "../driver";
import { EtcdProcess } from "./etcd-process";
import { ifPresent, readTail, replaceFile, replaceLink } from "./files";
import type { Ports } from "./ports";

export type LocalOptions = Record<"folder" | "host", string> & { ports: Ports; mirror?: string };

const CONFIG_FILE = "etcd.json";
const DATA_FOLDER = "data";
const LOG_TAIL_BYTES = 64 * 1024;

export function createDriver(node: NodeSpec): Driver {
    return new LocalDriver(node.options as LocalOptions);
}

/** Whether the folder has a ticket or data in it. */
export async function holdsNode(folder: string): Promise<boolean> {
    const files = await ifPresent(readdir(folder));
    return files?.some((file) => file === CONFIG_FILE || file === DATA_FOLDER) ?? false;
}

/** A node that is a folder, and a detached process on loopback. */
export class LocalDriver implements Driver {
    readonly layout: NodeLayout;
    private readonly configFile: string;
    private readonly logFile: string;
    private readonly programLink: string;
    private readonly process: EtcdProcess;

    constructor(private readonly options: LocalOptions) {
        const { folder, host, ports } = options;
        this.layout = {
            dataDir: join(folder, DATA_FOLDER),
            tlsDir: join(folder, "tls"),
            listen: {
                client: `${host}:${ports.client}`,
                peer: `${host}:${ports.peer}`,
                metrics: `${host}:${ports.metrics}`,
            },
        };
        this.configFile = join(folder, CONFIG_FILE);
        this.logFile = join(folder, "etcd.log");
        this.programLink = join(folder, "etcd");
        this.process = new EtcdProcess(this.configFile);
    }

    async prepare(version: string): Promise<string[]> {
        await this.release(version);
        await mkdir(this.options.folder, { recursive: true, mode: 0o700 });
        return [];
    }

    async inspect(): Promise<NodeState> {
        // In this order, a process seen to have ended cannot write its log after we looked for one.
        const running = await this.process.isRunning();
        const [hasData, ticket] = await Promise.all([this.hasData(), ifPresent(readFile(this.configFile, "utf8"))]);
        return { running, hasData, ticket };
    }

    async writeTicket({ config, tls = {} }: TicketFiles): Promise<void> {
        await mkdir(this.layout.tlsDir, { recursive: true, mode: 0o700 });
        await Promise.all(Object.entries(tls).map(([name, pem]) => replaceFile(join(this.layout.tlsDir, name), pem)));
        await replaceFile(this.configFile, config);
    }

    async start(version: string): Promise<void> {
        await replaceLink(this.programLink, await this.release(version));
        await this.process.start(this.programLink, this.logFile);
    }

    stop(): Promise<void> {
        return this.process.stop();
    }

    async park(): Promise<void> {
        await this.process.kill();
        const { dataDir } = this.layout;
        if (await this.hasData()) await rename(dataDir, `${dataDir}.set-aside-${Date.now()}`);
        else await rm(dataDir, { recursive: true, force: true });
        await rm(this.configFile, { force: true });
    }

    async erase(): Promise<void> {
        await this.process.kill();
        // The ticket outlives the data, so that a half-erased node is never taken for a member.
        await rm(this.layout.dataDir, { recursive: true, force: true });
        await rm(this.options.folder, { recursive: true, force: true });
    }

    async readLog(): Promise<string> {
        return (await ifPresent(readTail(this.logFile, LOG_TAIL_BYTES))) ?? "";
    }

    reach(listener: "client" | "metrics"): Promise<string> {
        return Promise.resolve(this.layout.listen[listener]);
    }

    close(): void {
        // Nothing stays open between calls.
    }

    private async hasData(): Promise<boolean> {
        const files = await ifPresent(readdir(join(this.layout.dataDir, "member", "wal")));
        return files?.some((file) => file.endsWith(".wal")) ?? false;
    }

    private release(version: string): Promise<string> {
        return etcdProgram(version, thisMachine(), this.options.mirror);
    }
}

function thisMachine(): Target {
    if (process.platform !== "linux" && process.platform !== "darwin") {
        throw new Error(
            `local() runs on Linux and macOS, and this is ${process.platform}. Use WSL, or another platform.`,
        );
    }
    const goNames: Partial<Record<string, string>> = { x64: "amd64", ppc64: "ppc64le" };
    return { os: process.platform, arch: goNames[process.arch] ?? process.arch };
}
