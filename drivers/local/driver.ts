import { readdirSync, readFileSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "../../base/errors";
import { ifPresent, moveFolder, readTail, replaceFile, replaceLink } from "../../base/files";
import type { NodeLayout } from "../../etcd/config/config";
import type { Ports } from "../../etcd/config/ports";
import { etcdProgram, thisMachine } from "../../etcd/releases/programs";
import type { NodeSpec } from "../../spec/node-spec";
import { REVOCATION_FILE, TLS_FILE_NAMES, tlsStateOf } from "../tls-files";
import type { Driver, LogRequest, MachineCommand, NodeState, TicketFiles } from "../driver";
import { Pool } from "../pool";
import { wasUsed } from "../remains";
import { requireErasable, requireReplaceable } from "../replacing";
import { requireSetAside, setAsideAmong } from "../set-aside";
import { readClaim, swapClaim } from "./claim";
import { EtcdProcess } from "./etcd-process";
import { exclusively } from "./mutex";
import { processTable } from "./processes";
import { execute, streamLog, unlinkProgram } from "./operating";

export type LocalOptions = Record<"folder" | "host", string> & { ports: Ports; mirror?: string };

const CONFIG_FILE = "etcd.json";
const DATA_FOLDER = "data";
const LOG_TAIL_BYTES = 64 * 1024;

export function createDriver(node: NodeSpec, _credentials: unknown, pool: Pool): Driver {
    return new LocalDriver(node.options as LocalOptions, pool, node.name);
}

/** Whether the folder has a ticket or data in it, even data that was set aside. */
export async function holdsNode(folder: string): Promise<boolean> {
    const files = (await ifPresent(readdir(folder))) ?? [];
    return files.includes(CONFIG_FILE) || files.includes(DATA_FOLDER) || setAsideAmong(files).length > 0;
}

/** A node that is a folder, and a detached process on loopback. */
export class LocalDriver implements Driver {
    readonly takesRevocations = true;
    readonly layout: NodeLayout;
    readonly mirror: string | undefined;
    readonly logLocation: string;
    private readonly configFile: string;
    private readonly database: string;
    private readonly flagsFile: string;
    private readonly programLink: string;
    private readonly process: EtcdProcess;

    constructor(
        private readonly options: LocalOptions,
        private readonly pool = new Pool(),
        private readonly name = "",
    ) {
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
        this.mirror = options.mirror;
        this.configFile = join(folder, CONFIG_FILE);
        this.database = join(this.layout.dataDir, "member", "snap", "db");
        this.flagsFile = join(folder, "flags.json");
        this.logLocation = join(folder, "etcd.log");
        this.programLink = join(folder, "etcd");
        this.process = new EtcdProcess(this.configFile, pool.share("process table", null, processTable));
    }

    async prepare(version: string): Promise<string[]> {
        await this.release(version);
        await mkdir(this.options.folder, { recursive: true, mode: 0o700 });
        return [];
    }

    async inspect(): Promise<NodeState> {
        // Check the process first. If it has exited, it cannot create a write-ahead log after we have looked for one.
        const running = await this.process.isRunning();
        // Every node is inspected before every step. Through the thread pool, these small reads would cost several times as much.
        const hasData = listNow(join(this.layout.dataDir, "member", "wal")).some((file) => file.endsWith(".wal"));
        const ticket = readNow(this.configFile, "ENOENT")?.toString();
        const tlsFiles = this.readTlsFiles();
        const files = listNow(this.options.folder);
        const remains = !hasData && (await wasUsed(this.database)) ? this.database : undefined;
        return {
            running,
            hasData,
            ticket,
            claim: readClaim(files),
            remains,
            setAside: setAsideAmong(files),
            ...tlsStateOf(tlsFiles),
        };
    }

    readTicket(): Promise<string | undefined> {
        return ifPresent(readFile(this.configFile, "utf8"));
    }

    writeTicket(files: TicketFiles): Promise<void> {
        const { config, flags, tls, revocations } = files;
        const { tlsDir } = this.layout;
        return exclusively(this.options.folder, async () => {
            if (files.replaces !== undefined) requireReplaceable(await this.readTicket(), files);
            await mkdir(tlsDir, { recursive: true, mode: 0o700 });
            const contents = Object.entries({ ...tls, ...(revocations && { [REVOCATION_FILE]: revocations }) });
            await Promise.all(contents.map(([name, content]) => replaceFile(join(tlsDir, name), content)));
            if (flags) await replaceFile(this.flagsFile, JSON.stringify(flags));
            await replaceFile(this.configFile, config);
        });
    }

    swapClaim(expected: string | undefined, next: string | undefined): Promise<boolean> {
        return swapClaim(this.options.folder, expected, next);
    }

    async start(version: string): Promise<void> {
        await replaceLink(this.programLink, await this.release(version));
        const flags = await ifPresent(readFile(this.flagsFile, "utf8"));
        const proxyFlags = flags === undefined ? undefined : (JSON.parse(flags) as Record<string, string>);
        await this.process.start(this.programLink, this.logLocation, proxyFlags);
    }

    stop(): Promise<void> {
        return this.process.stop();
    }

    async park(): Promise<void> {
        await this.process.kill();
        await this.setDataAside();
        await rm(this.configFile, { force: true });
    }

    async plant(folder: string, version: string): Promise<void> {
        await this.prepare(version);
        await moveFolder(folder, `${this.layout.dataDir}.seed`);
    }

    async activate(): Promise<void> {
        const { dataDir } = this.layout;
        if (!(await ifPresent(readdir(`${dataDir}.seed`)))) return;
        await this.setDataAside();
        await rename(`${dataDir}.seed`, dataDir);
    }

    fetchDatabase(): Promise<string> {
        return Promise.resolve(this.database);
    }

    async prune(name: string): Promise<void> {
        await rm(join(this.options.folder, requireSetAside(name)), { recursive: true, force: true });
    }

    erase(ticket?: string | null): Promise<void> {
        return exclusively(this.options.folder, async () => {
            if (ticket !== undefined) requireErasable(await this.readTicket(), ticket);
            await this.process.kill();
            // Delete the data before the ticket, so that a half-erased node is never mistaken for a member.
            await rm(this.layout.dataDir, { recursive: true, force: true });
            await rm(this.options.folder, { recursive: true, force: true });
        });
    }

    async keepLog({ driver, options }: NodeSpec): Promise<string | undefined> {
        if (driver !== "local") return undefined;
        const copy = join((options as LocalOptions).folder, "replaced.log");
        return ifPresent(copyFile(this.logLocation, copy).then(() => copy));
    }

    async readLog(): Promise<string> {
        return (await ifPresent(readTail(this.logLocation, LOG_TAIL_BYTES))) ?? "";
    }

    streamLog(request: LogRequest): Promise<void> {
        return streamLog(this.logLocation, request);
    }

    execute(command: MachineCommand): Promise<void> {
        return execute(this.name, command);
    }

    detach(): Promise<void> {
        return unlinkProgram(this.programLink);
    }

    reach(listener: "client" | "metrics"): Promise<string> {
        return Promise.resolve(this.layout.listen[listener]);
    }

    close(): void {
        // Nothing stays open between calls.
    }

    private async setDataAside(): Promise<void> {
        const { dataDir } = this.layout;
        // Even with no write-ahead log, its database may be the only copy of the keys.
        if ((await ifPresent(readdir(dataDir)))?.length) await rename(dataDir, `${dataDir}.set-aside-${Date.now()}`);
        else await rm(dataDir, { recursive: true, force: true });
    }

    /** etcd runs as the same user, so a file that we may not read is as good as missing. */
    private readTlsFiles(): [string, Buffer][] {
        return TLS_FILE_NAMES.flatMap((name): [string, Buffer][] => {
            const content = readNow(join(this.layout.tlsDir, name), "ENOENT", "EACCES");
            return content ? [[name, content]] : [];
        });
    }

    private release(version: string): Promise<string> {
        return etcdProgram(version, thisMachine(), this.options.mirror, "etcd", this.pool.downloads);
    }
}

const listNow = (folder: string): string[] => unless(["ENOENT"], () => readdirSync(folder)) ?? [];
const readNow = (file: string, ...codes: string[]): Buffer | undefined => unless(codes, () => readFileSync(file));

/** Undefined if `read` fails with one of these codes. */
function unless<Result>(codes: string[], read: () => Result): Result | undefined {
    try {
        return read();
    } catch (error) {
        if (hasCode(error, ...codes)) return undefined;
        throw error;
    }
}
