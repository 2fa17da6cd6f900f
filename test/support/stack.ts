import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import type { ClusterMember } from "../../index";
import { pluginInstallArgs, programOf, type More } from "./plugin/yaml";
import { memberList, withClient, type Credentials } from "./clients/client";
import { etcdPidsUnder, killEtcdUnder } from "./system/processes";
import { scratchFolder, type Cleanup } from "./system/scratch";
import { Witness } from "./clients/witness";

export const ROOT = join(import.meta.dirname, "../..");

/** The folders of the package as it was built at these commits. With none, at every release. */
export function builtAt(...commits: string[]) {
    const folders = execFileSync(join(ROOT, "tools/releases"), commits, { stdio: ["ignore", "pipe", "inherit"] });
    return String(folders).trim().split("\n");
}

const { PULUMI_ETCD_TEST_RELEASE } = process.env;
/** What a new stack has installed. */
export const PACKAGE = PULUMI_ETCD_TEST_RELEASE ? builtAt(PULUMI_ETCD_TEST_RELEASE)[0] : ROOT;

export const NODE_PROJECT = "name: test\nruntime:\n  name: nodejs\n  options:\n    typescript: false\n";

export interface Outputs {
    clusterId: string;
    version: string;
    members: ClusterMember[];
    clientUrls: string[];
    endpoint?: string;
    caCert: string;
    clientCert: string;
    clientKey: string;
}

/** A Pulumi project in a scratch folder, run by the real CLI. */
export class Stack {
    readonly folder: string;
    /** Holds the `dataDir` of every node. Its name is as awkward as a user's may be. */
    readonly nodesFolder: string;
    readonly env: NodeJS.ProcessEnv;
    project = "test";
    /** All that the CLI has printed, unless it was asked for secrets. */
    transcript = "";
    /** Code for the `platform` argument, where `declare` is given none. */
    platform: string;
    /** Code for the arguments that `declare` gives unless `args` has them: the inside of an object literal. */
    defaults = "";
    /** Set once the project is in YAML: what `declare` writes beside the cluster. */
    yaml: More | undefined;

    protected constructor(protected readonly context: Cleanup) {
        this.folder = scratchFolder(context);
        this.nodesFolder = join(this.folder, "nödes $HOME; 'x' #1");
        this.platform = this.local("first");
        this.env = {
            ...process.env,
            PULUMI_HOME: join(this.folder, ".home"),
            // Pulumi rewrites its metadata files in place, so a kill could leave one empty and the stack unreadable.
            PULUMI_BACKEND_URL: `file://${this.folder}?metadata=skip`,
            PULUMI_CONFIG_PASSPHRASE: "marker-passphrase",
            PULUMI_CONFIG_PASSPHRASE_FILE: undefined,
            PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
            PULUMI_STACK: "test",
            // The CLI is short-lived and shares two cores, so idle threads and collections would only cost time.
            GOMAXPROCS: "1",
            GOGC: "400",
        };
    }

    static create(context: Cleanup, options: { linkPackage?: boolean } = {}) {
        return new Stack(context).init(options);
    }

    protected async init({ linkPackage = true } = {}) {
        this.write("Pulumi.yaml", NODE_PROJECT);
        this.write("package.json", '{ "main": "index.js" }');
        this.link("@pulumi/pulumi");
        if (linkPackage) this.install(PACKAGE);
        if (linkPackage) {
            this.env.NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "setup/lean-sdk.cjs"))}`;
            // Every Node.js process would parse NODE_EXTRA_CA_CERTS at startup. Keep it only for a real cluster or AWS
            // account.
            if (!process.env.PULUMI_ETCD_TEST_SUBNETS && !process.env.PULUMI_ETCD_TEST_CONTEXT)
                delete this.env.NODE_EXTRA_CA_CERTS;
        }
        await this.ok("stack", "init", "test");
        if (process.env.PULUMI_ETCD_TEST_LANGUAGE === "yaml") await this.switchToYaml();
        return this;
    }

    /** Leaves the project with no Node.js package, and with the plugin. `declare` then writes YAML. */
    async switchToYaml() {
        for (const name of ["node_modules", "package.json"]) rmSync(join(this.folder, name), { recursive: true });
        delete this.env.NODE_OPTIONS;
        this.yaml = {};
        await this.installPlugin();
        return this;
    }

    protected async installPlugin() {
        await this.ok(...pluginInstallArgs());
    }

    /** Adds an empty stack to the project, and selects it. */
    async add(name: string) {
        await this.select(name).ok("stack", "init", name);
    }

    select(name: string) {
        this.env.PULUMI_STACK = name;
        return this;
    }

    /** Makes one of the examples the program, as it is written. */
    async useExample(name: string, ...packages: string[]) {
        for (const linked of this.yaml ? [] : ["typescript", ...packages]) this.link(linked);
        cpSync(join(ROOT, "examples", name), this.folder, { recursive: true });
        this.project = `etcd-${name}`;
        await this.ok("stack", "init", "test");
    }

    write(file: string, text: string) {
        writeFileSync(join(this.folder, file), text);
    }

    link(name: string, target = join(ROOT, "node_modules", name)) {
        const path = join(this.folder, "node_modules", name);
        mkdirSync(dirname(path), { recursive: true });
        symlinkSync(target, path);
    }

    /** Puts a package in the place of the one that is installed: `ROOT`, or one from `builtAt`. */
    install(built: string) {
        const name = "pulumi-etcd-cluster";
        const path = join(this.folder, "node_modules", name);
        rmSync(path, { recursive: true, force: true });
        if (built === ROOT) return this.link(name, ROOT);
        // A copy, since through a link it would not find the program's Pulumi.
        for (const part of ["package.json", "dist"]) cpSync(join(built, part), join(path, part), { recursive: true });
        const packages = join(existsSync(join(built, "node_modules")) ? built : ROOT, "node_modules");
        this.link(`${name}/node_modules`, packages);
    }

    local(dataDir: string) {
        return `etcd.local({ dataDir: ${JSON.stringify(join(this.nodesFolder, dataDir))} })`;
    }

    /** Writes the program. `args` and `opts` are the insides of object literals, and `before` and `after` are code. */
    declare(args = "", { name = "main", opts = "", before = "", after = "" } = {}) {
        const all = `platform: ${this.platform}, ...{ ${this.defaults} }, ${args}`;
        if (this.yaml) {
            expect(before + after, "code that YAML cannot run").toBe("");
            this.write("Pulumi.yaml", programOf(name, all, opts, this.yaml));
            return this;
        }
        this.write(
            "index.js",
            `const pulumi = require("@pulumi/pulumi");
            const etcd = require("pulumi-etcd-cluster");
            ${before}
            const cluster = new etcd.Cluster(${JSON.stringify(name)}, { ${all} }, { ${opts} });
            const { clusterId, version, members, clientUrls, endpoint, caCert, clientCert, clientKey } = cluster;
            module.exports = { clusterId, version, members, clientUrls, endpoint, caCert, clientCert, clientKey };
            ${after}`,
        );
        return this;
    }

    start(...args: string[]) {
        const child = spawn("pulumi", [...args, "--non-interactive", "--color=never"], {
            cwd: this.folder,
            env: this.env,
            stdio: ["ignore", "pipe", "pipe"],
        });
        const printed = { output: "", stdout: "" };
        child.stdout.setEncoding("utf8").on("data", (text) => (printed.stdout += text));
        for (const stream of [child.stdout, child.stderr.setEncoding("utf8")]) {
            stream.on("data", (text) => (printed.output += text));
            if (process.env.SHOW_PULUMI && !args.includes("--show-secrets"))
                stream.pipe(process.stderr, { end: false });
        }
        const ended = once(child, "close").then(([code]) => {
            if (!args.includes("--show-secrets")) this.transcript += printed.output;
            return { code, ...printed };
        });
        this.context.onTestFinished(async () => {
            child.kill("SIGKILL");
            await ended;
        });
        return { child, printed, ended };
    }

    async ok(...args: string[]) {
        const { code, output } = await this.start(...args).ended;
        expect(code, output).toBe(0);
        return output;
    }

    async fails(...args: string[]) {
        const { code, output } = await this.start(...args).ended;
        expect(code, output).not.toBe(0);
        return output;
    }

    /** Returns the stack's outputs, having checked them against what each member says. */
    async up(...flags: string[]) {
        await this.ok(...UP, ...flags);
        const outputs = await this.outputs();
        await this.expectLive(outputs);
        return outputs;
    }

    async destroy(...flags: string[]) {
        const output = await this.ok(...DESTROY, ...flags);
        expect(this.resources()).toEqual([]);
        await this.expectNothingLeft();
        return output;
    }

    async outputs(): Promise<Outputs> {
        const { code, stdout, output } = await this.start("stack", "output", "--json", "--show-secrets").ended;
        expect(code, output).toBe(0);
        return JSON.parse(stdout);
    }

    /** Each member lists exactly the members of the outputs. */
    async expectListed(outputs: Outputs) {
        const expected = outputs.members.map((member) => ({ ...member, isLearner: false }));
        expected.sort((a, b) => a.name.localeCompare(b.name));
        for (const url of outputs.clientUrls)
            expect(await withClient(url, this.login(outputs), memberList)).toEqual(expected);
    }

    async expectLive(outputs: Outputs) {
        await this.expectListed(outputs);
        expect(this.pids()).toHaveLength(outputs.members.length);
        expect(this.nodeFolders()).toHaveLength(outputs.members.length);
    }

    async expectNothingLeft() {
        expect(this.pids()).toEqual([]);
        expect(this.nodeFolders()).toEqual([]);
    }

    /** The state as the backend stores it. */
    state() {
        return readFileSync(join(this.folder, ".pulumi/stacks", this.project, `${this.env.PULUMI_STACK}.json`), "utf8");
    }

    resources(kind = ""): { urn: string; type: string; id: string; outputs: Record<string, never> }[] {
        const all = JSON.parse(this.state()).checkpoint.latest?.resources ?? [];
        return all.filter(({ type }: { type: string }) => type.endsWith(kind));
    }

    urn(kind: string, name = "main") {
        return this.resources(`:${kind}`).find(({ urn }) => urn.endsWith(`::${name}`))!.urn;
    }

    nodeFolders() {
        const list = (folder: string) =>
            existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
        return list(this.nodesFolder)
            .flatMap(list)
            .filter((folder) => !/\/(last-snapshots|etcd-keeper-\w+)$/.test(folder));
    }

    folderOf({ name }: { name: string }) {
        return this.nodeFolders().find((folder) => folder.includes(name))!;
    }

    pids() {
        return etcdPidsUnder(this.folder);
    }

    kill(member: { name: string }) {
        return killEtcdUnder(this.folderOf(member));
    }

    /** How the test's own clients get to the members. */
    login(outputs: Outputs): Credentials {
        return outputs;
    }

    witness(outputs: Outputs) {
        return new Witness(this.context, outputs.clientUrls, this.login(outputs));
    }
}

export const UP = ["up", "--yes", "--skip-preview"];
export const DESTROY = ["destroy", "--yes", "--skip-preview"];
