// Calls the hooks as Pulumi's engine would, with JSON in and out, and with no CLI.
import { afterAll, beforeAll, expect } from "vitest";
import type { MembershipOutputs } from "../../dynamic-providers/cluster/membership-state";
import type { Hooks } from "../../dynamic-providers/host/hooks";
import { Run } from "../../dynamic-providers/host/run";
import { KINDS, type Kind } from "../../dynamic-providers/kinds";
import type { NodeSpec } from "../../spec/node-spec";
import { scratchFolder, type Cleanup } from "../support/system/scratch";

type StateOf<K extends Kind> = Awaited<ReturnType<Awaited<ReturnType<(typeof KINDS)[K]>>["create"]>>["state"];

/** One entry of a stack's state. */
export interface Resource<K extends Kind = Kind> {
    kind: K;
    id: string;
    inputs: object;
    state: StateOf<K>;
}

const asJson = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));
const hooksOf = async (kind: Kind) => (await KINDS[kind]()) as Hooks<object, object>;

/**
 * One `pulumi` command in one provider process. For a second process, make a second one. `--target` is a command in
 * which only some resources are registered, since the engine calls no hook of the others.
 */
export class EngineRun {
    /** What the hooks have logged, apart from status lines. */
    readonly lines: string[] = [];
    /** What the engine has done, such as "update User". */
    readonly steps: string[] = [];
    readonly run: Run;

    constructor(env: NodeJS.ProcessEnv = {}) {
        this.run = new Run({ log: (kind, line) => kind !== "status" && this.lines.push(line), env });
    }

    /** Makes every call to the drivers of these nodes fail. */
    withoutRouteTo(...names: string[]) {
        const { connections } = this.run;
        const load = connections.loadDriver.bind(connections);
        const refuse = () => Promise.reject(new Error("no route to host"));
        connections.loadDriver = async (node, credentials) => {
            const driver = await load(node, credentials);
            if (!names.includes(node.name)) return driver;
            const isCall = (key: PropertyKey) => key !== "close" && typeof Reflect.get(driver, key) === "function";
            return new Proxy(driver, { get: (_, key) => (isCall(key) ? refuse : Reflect.get(driver, key)) });
        };
        return this;
    }

    /** Checks a resource, and creates, updates or replaces it. The caller deletes one that was replaced. */
    async register<K extends Kind>(kind: K, given: object, old?: Resource<K>, { replace = false } = {}) {
        const hooks = await hooksOf(kind);
        const check = async (olds: object) =>
            asJson((await hooks.check?.(asJson(olds), asJson(given), this.run)) ?? given);
        let inputs = await check(old && !replace ? old.inputs : {});
        if (old) {
            const { changes, replaces = [] } = await hooks.diff(old.id, asJson(old.state), asJson(inputs), this.run);
            if (!replace && replaces.length === 0) {
                if (!changes) return { ...old, inputs };
                this.steps.push(`update ${kind}`);
                const state = await hooks.update?.(old.id, asJson(old.state), asJson(inputs), this.run);
                return asJson({ ...old, inputs, state: state ?? old.state }) as Resource<K>;
            }
            if (!replace) inputs = await check({});
        }
        this.steps.push(`${old ? "replace" : "create"} ${kind}`);
        return asJson({ kind, inputs, ...(await hooks.create(asJson(inputs), this.run)) }) as Resource<K>;
    }

    async delete({ kind, id, state }: Resource) {
        this.steps.push(`delete ${kind}`);
        await (await hooksOf(kind)).delete?.(id, asJson(state), this.run);
    }
}

/** The description that `local()` makes of a LocalNode. */
export function specOf({ id, state: { name, folder, host, ports } }: Resource<"LocalNode">, tls: boolean): NodeSpec {
    const url = (port: number) => `${tls ? "https" : "http"}://${host}:${port}`;
    const urls = { peerUrl: url(ports.peer), clientUrl: url(ports.client) };
    return { id, name, ...urls, clientNames: ["localhost"], driver: "local", options: { folder, host, ports } };
}

export interface Program {
    size?: number;
    /** As Release takes them. */
    version?: string;
    settings?: object;
    timeouts?: object;
    options?: object;
    /** Added to Membership's `data`. */
    data?: object;
    /** Added to Membership's inputs. */
    inputs?: object;
    /** The labels of the Users, Roles and certificates that the program declares. */
    credentials?: string[];
    /** The kinds to pass to `--replace`. */
    replace?: Kind[];
}

/** The resources of a Cluster on `local()`, and their state between commands. */
export class HookedCluster {
    folder = "";
    release!: Resource<"Release">;
    pki!: Resource<"Pki">;
    nodes: Resource<"LocalNode">[] = [];
    members: Resource<"Member">[] = [];
    membership!: Resource<"Membership">;
    revocations!: Resource<"Revocations">;

    constructor(readonly tls = false) {}

    /** One for all the tests of a file, which must run one after the other. */
    static shared({ tls = false, ...program }: Program & { tls?: boolean } = {}) {
        const cluster = new HookedCluster(tls);
        let cleanUp: (context: never) => unknown;
        beforeAll(async () => {
            cluster.folder = scratchFolder({ onTestFinished: (handler) => void (cleanUp = handler) });
            await cluster.register(new EngineRun(), program);
        });
        afterAll(() => cleanUp(undefined as never));
        return cluster;
    }

    /** One that has no resources yet, and goes when the test ends. */
    static create(context: Cleanup, { tls = false } = {}) {
        return Object.assign(new HookedCluster(tls), { folder: scratchFolder(context) });
    }

    /** Registers them as the component does. Returns those that are left to delete, in the order of their deletes. */
    async register(command: EngineRun, program: Program = {}): Promise<Resource[]> {
        const { size = 1, version, settings, timeouts, options, credentials = [], replace = [] } = program;
        const replaced: Resource[] = [];
        const register = async <K extends Kind>(kind: K, inputs: object, old?: Resource<K>) => {
            const before = command.steps.length;
            const resource = await command.register(kind, inputs, old, { replace: replace.includes(kind) });
            if (old && command.steps[before]?.startsWith("replace")) replaced.unshift(old);
            return resource;
        };

        this.release = await register("Release", { version, settings, timeouts, options }, this.release);
        const release = this.release.state;
        const authorities = release.options.authorities.map((name) => ({ name }));
        this.pki = await register("Pki", { tls: this.tls, authorities, login: release.options.login }, this.pki);
        const { identity } = this.pki.state;

        const dropped = [...this.members.splice(size), ...this.nodes.splice(size)];
        for (let slot = 0; slot < size; slot++) {
            const place = { name: `main-${slot}`, host: "127.0.0.1", dataDir: this.folder };
            this.nodes[slot] = await register("LocalNode", place, this.nodes[slot]);
            const inputs = { node: specOf(this.nodes[slot], this.tls), version: release.version, identity };
            this.members[slot] = await register("Member", inputs, this.members[slot]);
        }

        const { isImplied, ...wanted } = release;
        const inputs = {
            ...wanted,
            slots: this.members.map(({ state: { node } }) => ({ label: node.name, node })),
            identity,
            pkiId: this.pki.id,
            data: { slug: "main", ...program.data },
            declared: { users: [], roles: [], credentials, renamed: [] },
            isVersionImplied: isImplied,
            ownAuthorities: [],
            ownUrn: "urn:Membership::main",
            ...program.inputs,
        };
        this.membership = await register("Membership", inputs, this.membership);
        const labels = { credentials, renamed: [] };
        this.revocations = await register("Revocations", { token: identity.token, labels }, this.revocations);
        return [...replaced, ...dropped];
    }

    /** A whole `pulumi up`. */
    async up(program: Program = {}, command = new EngineRun()) {
        for (const resource of await this.register(command, program)) await command.delete(resource);
        return command;
    }

    /** A refresh finds this many voters serving, and nothing wrong. */
    async expectHealthy(size = this.members.length) {
        const { id, state } = this.membership;
        const read = await (await KINDS.Membership()).read!(id, asJson(state), new EngineRun().run);
        expect([read.drift, read.members?.length]).toEqual([undefined, size]);
    }

    get outputs() {
        return this.membership.state as MembershipOutputs;
    }

    /** The `cluster` input of a User, a Role, a Snapshot or a ProxySet. */
    get route() {
        const { identity, slots, timeouts } = this.outputs;
        return { identity, credentials: {}, nodes: slots.map(({ node }) => node), timeouts };
    }
}
