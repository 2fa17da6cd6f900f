// The package, timed through the real CLI.
import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Pki } from "../../etcd/pki/pki";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";

export const ROOT = join(__dirname, "../..");

export const COMMAND = join(ROOT, "dist/cli/main.js");

export interface Timing {
    /** Seconds for the whole command. */
    total: number;
    /** Seconds from the engine's start of Membership's step to its end. */
    membership: number;
    /** The same, of a Snapshot's creation. */
    snapshot: number;
    /** The provider's peak resident memory. */
    megabytes: number;
    statuses: Status[];
    /** The most Members that were being prepared at one time. */
    preparedAtOnce: number;
    /** The most Memberships that were at work at one time. */
    reconciledAtOnce: number;
}

/** One of Membership's status lines, and when it came, in milliseconds. */
export interface Status {
    text: string;
    at: number;
}

interface EngineEvent {
    diagnosticEvent?: { message: string; ephemeral?: boolean };
    resourcePreEvent?: { metadata: { type: string; op: string } };
    resOutputsEvent?: { metadata: { type: string; op: string } };
}

export interface StoredResource {
    urn: string;
    type: string;
    dependencies?: string[];
}

interface Exported {
    deployment: { resources: (StoredResource & { outputs?: { identity?: { plaintext: string } } })[] };
}

export class BenchStack {
    private readonly env: NodeJS.ProcessEnv;

    private constructor(private readonly folder: string) {
        this.env = {
            ...process.env,
            PULUMI_HOME: join(folder, ".home"),
            PULUMI_BACKEND_URL: `file://${folder}`,
            PULUMI_CONFIG_PASSPHRASE: "bench",
            PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
            PULUMI_ENABLE_STREAMING_JSON_PREVIEW: "true",
            NODE_OPTIONS: `--require ${JSON.stringify(join(__dirname, "peak-memory.cjs"))}`,
            PEAK_MEMORY_FILE: join(folder, "peak"),
        };
    }

    static async create(folder: string): Promise<BenchStack> {
        mkdirSync(join(folder, "node_modules"), { recursive: true });
        symlinkSync(ROOT, join(folder, "node_modules/pulumi-etcd-cluster"));
        symlinkSync(join(ROOT, "node_modules/@pulumi"), join(folder, "node_modules/@pulumi"));
        writeFileSync(
            join(folder, "Pulumi.yaml"),
            "name: bench\nruntime: { name: nodejs, options: { typescript: false } }\n",
        );
        writeFileSync(join(folder, "package.json"), '{ "main": "index.js" }');
        const stack = new BenchStack(folder);
        await stack.pulumi("stack", "init", "bench");
        return stack;
    }

    cluster(size: number, { dataDir = "nodes", version = DEFAULT_VERSION, args = "", after = "" } = {}): this {
        const platform = `etcd.local({ dataDir: ${JSON.stringify(join(this.folder, dataDir))} })`;
        return this.program(`const etcd = require("pulumi-etcd-cluster");
            const cluster = new etcd.Cluster("main", { size: ${size}, version: "${version}", platform: ${platform}, ${args} });
            ${after}
            exports.clientUrls = cluster.clientUrls;`);
    }

    clusters(count: number): this {
        return this.program(`const etcd = require("pulumi-etcd-cluster");
            const platform = etcd.local({ dataDir: ${JSON.stringify(join(this.folder, "nodes"))} });
            for (let index = 0; index < ${count}; index++) new etcd.Cluster("c" + index, { platform });`);
    }

    pods(size: number, after = ""): this {
        return this.program(`const { kubernetes } = require("pulumi-etcd-cluster/kubernetes");
            const platform = kubernetes({ storage: { className: "bench" } });
            const etcd = require("pulumi-etcd-cluster");
            const cluster = new etcd.Cluster("main", { size: ${size}, platform });
            ${after}`);
    }

    machines(addresses: string[], privateKey: string): this {
        const hosts = addresses.map((address, index) => ({ name: `n${index}`, address }));
        return this.program(`const etcd = require("pulumi-etcd-cluster");
            new etcd.Cluster("main", { platform: etcd.hosts(${JSON.stringify({ hosts, user: "ops", privateKey })}) });`);
    }

    /** Makes it a YAML program with these resources, and installs the plugin's archive. */
    async inYaml(resources: object): Promise<this> {
        const build = [join(ROOT, "tools/plugin/archive.mjs"), join(this.folder, "plugin")];
        const archive = (await promisify(execFile)(process.execPath, build)).stdout.trim();
        const version = /-v(.+)\.tar\.gz$/.exec(basename(archive))?.[1] ?? "";
        await this.pulumi("plugin", "install", "resource", "etcd-cluster", version, "--file", archive);
        writeFileSync(join(this.folder, "Pulumi.yaml"), JSON.stringify({ name: "bench", runtime: "yaml", resources }));
        return this;
    }

    /** The same graph of resources, with a provider that does nothing and is not even serialized. */
    idleCopyOf(resources: StoredResource[]): this {
        const provider =
            "exports.handler = () => ({ create: async () => ({ id: 'x', outs: {} }), diff: async () => ({ changes: false }) })";
        return this.program(`const pulumi = require("@pulumi/pulumi");
            const parent = new pulumi.ComponentResource("bench:index:Idle", "main");
            const made = {};
            for (const { urn, dependencies = [] } of ${JSON.stringify(resources)}) {
                const dependsOn = dependencies.map((other) => made[other]);
                const props = { __provider: ${JSON.stringify(provider)} };
                made[urn] = new pulumi.CustomResource("pulumi-nodejs:dynamic:Resource", urn.replace(/\\W/g, "-"), props, { parent, dependsOn });
            }`);
    }

    async resources(): Promise<StoredResource[]> {
        const { deployment } = JSON.parse(await this.pulumi("stack", "export")) as Exported;
        return deployment.resources
            .filter(({ type }) => type.startsWith("pulumi-nodejs:dynamic"))
            .map(({ urn, type, dependencies }) => ({ urn, type, dependencies }));
    }

    async pki(): Promise<Pki> {
        const { deployment } = JSON.parse(await this.pulumi("stack", "export", "--show-secrets")) as Exported;
        const stored = deployment.resources.find(({ type }) => type.endsWith(":Pki"))?.outputs?.identity?.plaintext;
        return (JSON.parse(stored ?? "") as { pki: Pki }).pki;
    }

    stateBytes(): number {
        return statSync(join(this.folder, ".pulumi/stacks/bench/bench.json")).size;
    }

    async preview(): Promise<{ seconds: number; output: string }> {
        const began = performance.now();
        const output = await this.pulumi("preview");
        return { seconds: (performance.now() - began) / 1000, output };
    }

    async up(onStart?: (cli: ChildProcess) => void): Promise<Timing> {
        const began = performance.now();
        const child = spawn("pulumi", ["up", "--yes", "--skip-preview", "--json"], {
            cwd: this.folder,
            env: this.env,
            stdio: ["ignore", "pipe", "inherit"],
        });
        onStart?.(child);
        const ended = once(child, "close");
        const lines: string[] = [];
        const statuses: Status[] = [];
        const snapshot: number[] = [];
        let [from, to, preparing, preparedAtOnce, reconciling, reconciledAtOnce] = [0, 0, 0, 0, 0, 0];
        for await (const line of createInterface(child.stdout)) {
            lines.push(line);
            const event = JSON.parse(line) as EngineEvent;
            if (event.diagnosticEvent?.ephemeral)
                statuses.push({ text: event.diagnosticEvent.message, at: performance.now() });
            const { type, op } = (event.resourcePreEvent ?? event.resOutputsEvent)?.metadata ?? {};
            if (type?.endsWith(":Member") && op === "create") preparing += event.resourcePreEvent ? 1 : -1;
            if (type?.endsWith("etcd-cluster:Snapshot") && op === "create") snapshot.push(performance.now());
            if (type?.endsWith(":Membership")) reconciling += event.resourcePreEvent ? 1 : -1;
            reconciledAtOnce = Math.max(reconciledAtOnce, reconciling);
            preparedAtOnce = Math.max(preparedAtOnce, preparing);
            if (event.resourcePreEvent?.metadata.type.endsWith(":Membership")) from = performance.now();
            if (event.resOutputsEvent?.metadata.type.endsWith(":Membership")) to = performance.now();
        }
        await ended;
        if (child.exitCode !== 0) throw new Error(`pulumi up failed:\n${lines.join("\n")}`);
        const megabytes = Number(readFileSync(join(this.folder, "peak"), "utf8")) / 1024;
        return {
            total: (performance.now() - began) / 1000,
            membership: (to - from) / 1000,
            snapshot: ((snapshot[1] ?? NaN) - (snapshot[0] ?? NaN)) / 1000,
            megabytes,
            statuses,
            preparedAtOnce,
            reconciledAtOnce,
        };
    }

    private program(code: string): this {
        writeFileSync(join(this.folder, "index.js"), code);
        return this;
    }

    /** Returns the file's path. */
    async saveKit(): Promise<string> {
        const path = join(this.folder, "kit");
        await promisify(execFile)(process.execPath, [COMMAND, "kit", "--out", path], {
            cwd: this.folder,
            env: this.env,
        });
        return path;
    }

    private async pulumi(...args: string[]): Promise<string> {
        return (await promisify(execFile)("pulumi", args, { cwd: this.folder, env: this.env })).stdout;
    }
}
