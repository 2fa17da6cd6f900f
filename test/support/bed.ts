import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Etcd3 } from "etcd3";
import { expect } from "vitest";
import { ADOPTED } from "../../drivers/adopted/driver";
import { Connections } from "../../drivers/connections";
import type { Driver } from "../../drivers/driver";
import { LocalDriver, type LocalOptions } from "../../drivers/local/driver";
import { reservePorts } from "../../drivers/local/ports";
import { providePasswords } from "../../dynamic-providers/identity/passwords";
import { requireDone } from "../../dynamic-providers/words/outcome";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import { trustBundle } from "../../etcd/pki/pki";
import type { Intent } from "../../planner/desired";
import type { Operation, RunEvent } from "../../reconciler/context";
import type { Audit } from "../../reconciler/observe/audit";
import { reconcile } from "../../reconciler/reconcile";
import { survey } from "../../reconciler/survey";
import type { NodeSpec } from "../../spec/node-spec";
import { BLANK_ARGUMENTS, type Identity, type Spec } from "../../spec/spec";
import type { Status } from "../../spec/status";
import { contentsOf, hex, memberList, withClient, type Credentials } from "./clients/client";
import { grpcProxy, PeerLink } from "./clients/proxies";
import { Witness } from "./clients/witness";
import { createPki } from "./pki";
import { etcdPidsUnder, killEtcdUnder } from "./system/processes";
import { scratchFolder, type Cleanup } from "./system/scratch";

export interface RunOptions extends Partial<Omit<Spec, "nodes">> {
    intent?: Exclude<Intent, "proxies">;
    operation?: Operation;
    skipBackup?: boolean;
    forceDeleted?: string[];
    onWarning?: (line: string) => void;
    signal?: AbortSignal;
    cancel?: AbortSignal;
    onStatus?: (line: string) => void;
}

/** As on a remote platform. A dozen runs share two cores, and most of their looks would find nothing new. */
const POLL_MS = 250;
const HOOKED = ["inspect", "writeTicket", "start", "stop", "park", "plant", "activate"] as const;

/** A call on a node's driver, such as `start`, or on its etcd, such as `MemberAdd`. */
export interface Call {
    node: string;
    method: string;
}

/** Real etcd under the real reconciler, with no Pulumi. Without TLS, every call to etcd passes a proxy of the test's. */
export class Bed {
    /** Runs before each call. It may throw, to fail a driver's call. */
    before: (call: Call) => unknown = () => {};
    /** Runs after each call that succeeded. It may return "drop", to lose etcd's reply. */
    after: (call: Call) => unknown = () => {};
    /** The nodes that no run can reach. Their etcd runs on, and so do its peers' connections. */
    unreachable: string[] = [];
    /** What a node's driver has in place of the local driver's methods. */
    driverChanges: (name: string) => Partial<Driver> = () => ({});
    readonly calls: Call[] = [];
    readonly folder: string;
    status: Status = {};
    defaults: RunOptions = {};
    private readonly specs = new Map<string, NodeSpec>();
    private readonly proxies = new Map<string, Promise<string>>();

    private constructor(
        private readonly context: Cleanup,
        readonly identity: Identity,
    ) {
        this.folder = scratchFolder(context);
    }

    static async create(context: Cleanup, { tls = false, ...defaults }: RunOptions & { tls?: boolean } = {}) {
        const bed = new Bed(context, {
            token: randomUUID(),
            signingKey: randomUUID(),
            pki: tls ? await createPki() : undefined,
            passwords: defaults.login === "password" ? providePasswords(undefined) : undefined,
        });
        bed.defaults = defaults;
        return bed;
    }

    static async running(context: Cleanup, names: string, options: RunOptions & { tls?: boolean } = {}) {
        const bed = await Bed.create(context, options);
        await bed.up(names);
        bed.calls.length = 0;
        return bed;
    }

    async declare(name: string, { host = "127.0.0.1", ...overrides }: Partial<NodeSpec> & { host?: string } = {}) {
        const { ports } = await reservePorts(host, name);
        const url = (port: number) => `${this.identity.pki ? "https" : "http"}://${host}:${port}`;
        const id = `${name}-${ports.client}`;
        const options = { folder: join(this.folder, id), host, ports };
        const urls = { peerUrl: url(ports.peer), clientUrl: url(ports.client), clientNames: ["localhost"] };
        this.specs.set(name, { id, name, ...urls, driver: "local", options, ...overrides });
        return this.spec(name);
    }

    /** A node that its peers reach through a link of the test's. */
    async declareBehindLink(name: string) {
        const spec = await this.declare(name);
        const link = new PeerLink(this.optionsOf(name).ports.peer);
        spec.peerUrl = await link.listen(this.context);
        return link;
    }

    /** `names` is a list such as "a b c". */
    async up(names: string, options: RunOptions = {}) {
        const nodes = [];
        for (const name of names.split(" ").filter(Boolean))
            nodes.push(this.specs.get(name) ?? (await this.declare(name)));
        const {
            intent = "converge",
            operation,
            skipBackup,
            forceDeleted,
            signal,
            cancel,
            onStatus,
            onWarning,
            ...given
        } = { ...this.defaults, ...options };
        const spec = {
            ...BLANK_ARGUMENTS,
            isBackupDeclined: true,
            owner: "test",
            ...given,
            version: given.version ?? DEFAULT_VERSION,
            identity: this.identity,
            nodes,
        };
        const connections = this.connections();
        const onEvent = ({ level, message }: RunEvent) => ((level === "warning" && onWarning) || onStatus)?.(message);
        const { status, outcome } = await reconcile(spec, this.status, {
            intent,
            connections,
            skipBackup,
            forceDeleted,
            signal,
            cancel,
            onEvent,
            operation,
        });
        requireDone(outcome);
        this.status = status;
        return outcome;
    }

    /** Their drivers have this bed's hooks. */
    connections() {
        const connections = new Connections();
        connections.loadDriver = (node) => this.loadDriver(node, connections);
        return connections;
    }

    get clusterId() {
        return this.status.clusterId;
    }

    /** Ends the run just after the first call that matches. */
    async upUntil(names: string, matches: (call: Call) => boolean, options: RunOptions = {}) {
        const interrupt = new AbortController();
        this.after = (call) => matches(call) && interrupt.abort(new Error("interrupted"));
        await expect(this.up(names, { ...options, signal: interrupt.signal })).rejects.toThrow("interrupted");
        this.after = () => {};
    }

    destroy(options?: RunOptions) {
        return this.up("", { ...options, intent: "destroy" });
    }

    survey(names: string, audit?: Audit) {
        const nodes = names.split(" ").map((name) => this.spec(name));
        return survey({ identity: this.identity, nodes: [] }, { nodes }, { connections: new Connections() }, audit);
    }

    spec(name: string) {
        return this.specs.get(name)!;
    }

    optionsOf(name: string) {
        return this.spec(name).options as LocalOptions;
    }

    /** The node's driver, with no hook on it: what an operator or a supervisor would do by hand. */
    driver(name: string) {
        return new LocalDriver(this.optionsOf(name));
    }

    pids(name?: string) {
        return etcdPidsUnder(name ? this.optionsOf(name).folder : this.folder);
    }

    kill(name: string) {
        return killEtcdUnder(this.optionsOf(name).folder);
    }

    async wipe(name: string) {
        await this.kill(name);
        rmSync(this.driver(name).layout.dataDir, { recursive: true });
    }

    get credentials(): Credentials {
        const { pki, passwords } = this.identity;
        return {
            clientPassword: passwords?.client,
            caCert: pki && trustBundle(pki),
            clientCert: pki?.authorities[0].admin.cert,
            clientKey: pki?.authorities[0].admin.key,
        };
    }

    ask<Result>(name: string, use: (client: Etcd3) => PromiseLike<Result>) {
        return withClient(this.spec(name).clientUrl, this.credentials, use);
    }

    /** Runs a command such as "etcdctl alarm list" against that member, in the bed's folder. */
    etcdctl(through: string, command: string) {
        const { caCert: cacert, clientCert: cert, clientKey: key } = this.credentials;
        const tls = Object.entries(cacert ? { cacert, cert: cert!, key: key! } : {});
        for (const [flag, pem] of tls) writeFileSync(join(this.folder, `${flag}.pem`), pem);
        const flags = [`--endpoints=${this.spec(through).clientUrl}`, ...tls.map(([flag]) => `--${flag}=${flag}.pem`)];
        return promisify(execFile)("etcdctl", [...flags, ...command.split(" ").slice(1)], { cwd: this.folder });
    }

    members(through: string) {
        return this.ask(through, memberList);
    }

    urls(names: string) {
        return names.split(" ").map((name) => this.spec(name).clientUrl);
    }

    witness(names: string) {
        return new Witness(this.context, this.urls(names), this.credentials);
    }

    /** Each of them serves, lists exactly them as voters, and nothing else runs. */
    async expectVoters(names: string) {
        const wanted = names.split(" ");
        const expected = wanted.map((name) => `${this.spec(name).name} ${this.spec(name).peerUrl} voter`).sort();
        for (const name of wanted) {
            const listed = await this.members(name);
            expect(listed.map((m) => `${m.name} ${m.peerUrl} ${m.isLearner ? "learner" : "voter"}`).sort()).toEqual(
                expected,
            );
        }
        expect(this.pids()).toHaveLength(wanted.length);
    }

    /** They are the voters, each takes a write, which an alarm would bar, and they agree. `keys` are all that they hold. */
    async expectHealthy(names: string, keys?: string[]) {
        await this.expectVoters(names);
        for (const name of names.split(" ")) await this.put("/healthy", name);
        const held = await this.contents(names);
        if (keys) expect(held).toEqual(keys);
    }

    /** Every key that is not the package's, having checked that all members have the same hash at one revision. */
    contents(names: string) {
        return contentsOf(this.urls(names), this.credentials);
    }

    put(key: string, through = "a") {
        return this.ask(through, (etcd) => etcd.put(key).value("v").exec());
    }

    /** The nodes that got this call, in order. */
    callsOf(method: string) {
        return this.calls.filter(is(method)).map(({ node }) => node);
    }

    async leader(through = "a") {
        const { leader } = await this.ask(through, (etcd) => etcd.maintenance.status());
        return (await this.members(through)).find(({ id }) => id === hex(leader))!.name;
    }

    versions(names: string) {
        const versionOf = async (name: string) => (await this.ask(name, (etcd) => etcd.maintenance.status())).version;
        return Promise.all(names.split(" ").map(versionOf));
    }

    membershipChanges() {
        return this.calls
            .map(({ method }) => method)
            .filter((method) => /^Member(Add|Promote|Remove|Update)$/.test(method));
    }

    private readonly loadDriver = async (spec: NodeSpec, pool: Connections): Promise<Driver> => {
        if (spec.driver === ADOPTED) return new Connections().loadDriver(spec);
        const driver = new LocalDriver(spec.options as LocalOptions, pool);
        const requireRoute = () => {
            if (this.unreachable.includes(spec.name)) throw new Error("no route to host");
        };
        const before = (method: string) => {
            this.calls.push({ node: spec.name, method });
            return this.before({ node: spec.name, method });
        };
        const after = (method: string, succeeded = true) => succeeded && this.after({ node: spec.name, method });
        const hooked =
            (method: (typeof HOOKED)[number]) =>
            async (...args: unknown[]) => {
                requireRoute();
                await before(method);
                const result = await (driver[method] as (...args: unknown[]) => unknown)(...args);
                await after(method);
                return result;
            };
        const reach = async (listener: "client" | "metrics") => {
            requireRoute();
            const address = await driver.reach(listener);
            if (listener === "metrics" || this.identity.pki) return address;
            if (!this.proxies.has(spec.id)) {
                const quiet = (method: string) =>
                    Promise.resolve()
                        .then(() => before(method))
                        .catch(() => undefined);
                this.proxies.set(spec.id, grpcProxy(this.context, address, { before: quiet, after }));
            }
            return this.proxies.get(spec.id);
        };
        const methods = HOOKED.map((name) => [name, hooked(name)]);
        const own = { ...Object.fromEntries(methods), reach, pollMs: POLL_MS };
        return Object.assign(Object.create(driver), own, this.driverChanges(spec.name));
    };
}

export const is = (method: string, node?: string) => (call: Call) =>
    call.method === method && (node ?? call.node) === call.node;

/** Acts at the first call that matches. `fired` tells whether there was one. */
export function once(matches: (call: Call) => boolean, act: (call: Call) => unknown) {
    const hook = (call: Call) => {
        if (hook.fired || !matches(call)) return undefined;
        hook.fired = true;
        return act(call);
    };
    hook.fired = false;
    return hook;
}
