import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { dump } from "js-yaml";
import { LocalDriver } from "../../../drivers/local/driver";
import { reservePorts } from "../../../drivers/local/ports";
import { createLeafFiles } from "../../../etcd/pki/certificates";
import { sealedConfig, trustFiles } from "../../../etcd/config/config";
import { signerOf, trustBundle, type Pki } from "../../../etcd/pki/pki";
import { DEFAULT_VERSION } from "../../../etcd/releases/versions";
import { createPki } from "../../support/pki";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";
import { until } from "../../support/system/waiting";
import { PROVIDER_GROUP } from "../groups.cjs";
import { LocalBed, LocalNode } from "../bed/local";
import type { Program } from "../operations";
import type { Operator, Run } from "./operator";

const HOST = "127.0.0.1";

/** Runs usual-way.sh, on nodes with the same certificates and settings as the package's. */
export class ScriptOperator implements Operator {
    readonly bed: LocalBed;
    readonly env = { ...process.env };
    transcript = "";
    private readonly slots = new Map<string, LocalNode>();
    private wanted: LocalNode[] = [];

    private constructor(
        private readonly context: Cleanup,
        private readonly pki: Pki,
    ) {
        const folder = scratchFolder(context);
        this.bed = new LocalBed(context, join(folder, "nodes"));
        const { cert, key } = signerOf(pki).admin;
        for (const [name, pem] of Object.entries({ CACERT: trustBundle(pki), CERT: cert, KEY: key }))
            writeFileSync((this.env[`ETCDCTL_${name}`] = join(folder, name)), pem);
    }

    static async create(context: Cleanup) {
        return new ScriptOperator(context, await createPki());
    }

    async start(program: Program | undefined, { isHasty = false } = {}) {
        const { size = 3, dataDir = "first", version = DEFAULT_VERSION } = program ?? { size: 0 };
        this.wanted = await Promise.all(
            Array.from({ length: size }, (_, slot) => this.provision(`${dataDir}/n${slot}`)),
        );
        const etcd = join(process.env.PULUMI_ETCD_TOOLS!, `etcd-${version}`, "etcd");
        const args = [this.bed.nodesFolder, etcd, ...this.wanted.map(({ folder }) => folder)];
        const child = spawn(join(import.meta.dirname, "usual-way.sh"), args, {
            env: { ...this.env, PATIENCE: isHasty ? "15" : "30" },
            gid: PROVIDER_GROUP,
            stdio: ["ignore", "pipe", "pipe"],
        });
        const printed = { output: "" };
        for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed.output += text));
        const ended = once(child, "close").then(([code]) => {
            this.transcript += printed.output;
            return { code, ...printed };
        });
        this.context.onTestFinished(async () => void (child.kill("SIGKILL"), await ended));
        return { child, printed, ended };
    }

    async startRival(program: Program | undefined) {
        const run = await this.start(program, { isHasty: true });
        await until("it is at work", () => run.child.exitCode !== null || run.printed.output);
        return run;
    }

    async interrupt({ child }: Run) {
        child.kill("SIGINT");
    }

    async expectSettled() {
        const urls = this.wanted.map(({ clientUrl }) => clientUrl).sort();
        await this.bed.expectVoters(urls);
        return urls;
    }

    async expectNothingLeft() {
        this.bed.expectEmpty();
    }

    private async provision(slot: string) {
        const known = this.slots.get(slot);
        if (known && existsSync(known.folder)) return known;
        const { ports } = await reservePorts(HOST, slot);
        const node = new LocalNode(join(this.bed.nodesFolder, `${slot}-${ports.client}`));
        const spec = { ...node, name: basename(node.folder), clientNames: ["localhost"] };
        const { layout } = new LocalDriver({ folder: node.folder, host: HOST, ports });
        const config = sealedConfig({ ...spec, layout, tls: true, version: DEFAULT_VERSION, settings: {} });
        const base = Object.entries(config).filter(([key]) => !key.startsWith("initial-cluster"));
        const tls = { ...trustFiles(this.pki), ...(await createLeafFiles(this.pki, spec)).files };
        mkdirSync(layout.tlsDir, { recursive: true });
        writeFileSync(join(node.folder, "base.yaml"), dump(Object.fromEntries(base), { skipInvalid: true }));
        for (const [name, pem] of Object.entries(tls)) writeFileSync(join(layout.tlsDir, name), pem);
        this.slots.set(slot, node);
        return node;
    }
}
