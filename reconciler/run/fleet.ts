import { hostOf } from "../../base/addresses";
import { messageOf } from "../../base/errors";
import { ADOPTED } from "../../drivers/adopted/driver";
import type { Credentials, Driver } from "../../drivers/driver";
import { Admin } from "../../etcd/client/admin";
import type { MetricsPort } from "../../etcd/metrics/port";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import type { Context } from "../context";
import type { TlsDrift } from "../observe/tls-drift";

/** One node's driver and etcd client, each opened when first needed. */
export class NodeLink {
    pollMs = 0;
    /** The verdict on the TLS files that were last inspected. */
    tlsDrift: (TlsDrift & { key: string }) | undefined;
    private loading: Promise<Driver> | undefined;
    private client: { address: string; admin: Admin } | undefined;
    private closed = false;

    constructor(
        readonly spec: NodeSpec,
        private readonly identity: Identity,
        private readonly context: Context,
    ) {}

    get isAdopted(): boolean {
        return this.spec.driver === ADOPTED;
    }

    driver(): Promise<Driver> {
        return (this.loading ??= this.context.connections.loadDriver(this.spec, this.credentials()).then(
            (driver) => {
                this.pollMs = driver.pollMs ?? 0;
                return driver;
            },
            (error: unknown) => {
                this.loading = undefined;
                throw error;
            },
        ));
    }

    explain(error: unknown): string {
        return (this.context.explain ?? messageOf)(error);
    }

    async reach(port: "client" | "metrics"): Promise<string> {
        return (await this.driver()).reach(port);
    }

    async metrics(): Promise<MetricsPort> {
        return { address: await this.reach("metrics"), dialMs: (await this.driver()).dialMs };
    }

    async admin(): Promise<Admin> {
        const address = await this.reach("client");
        if (this.closed) throw new Error("the run has ended");
        if (this.client?.address !== address) {
            this.client?.admin.close();
            this.client = {
                address,
                admin: new Admin(address, this.identity, this.isAdopted ? hostOf(this.spec.clientUrl) : undefined),
            };
        }
        return this.client.admin;
    }

    async close(): Promise<void> {
        this.closed = true;
        this.client?.admin.close();
        (await this.loading?.catch(() => undefined))?.close();
    }

    private credentials(): Credentials | undefined {
        const { credentials, proxyCredentials } = this.context;
        const through = this.isAdopted && this.identity.adopted?.through;
        if (through) return { [this.spec.id]: through };
        return (this.spec.role === "proxy" ? proxyCredentials?.get(this.spec.id) : undefined) ?? credentials;
    }
}

/** Every node that this run has heard of. */
export class Fleet {
    private readonly byId = new Map<string, NodeLink>();

    constructor(
        readonly identity: Identity,
        private readonly context: Context,
    ) {}

    get links(): NodeLink[] {
        return [...this.byId.values()];
    }

    link(id: string): NodeLink {
        const link = this.byId.get(id);
        if (!link) throw new Error(`The node ${id} is not known.`);
        return link;
    }

    /** The first description of a node wins, since the spec's is newer than a stored one. True if any node was new. */
    add(specs: NodeSpec[]): boolean {
        const before = this.byId.size;
        for (const spec of specs) {
            if (!this.byId.has(spec.id)) this.byId.set(spec.id, new NodeLink(spec, this.identity, this.context));
        }
        return this.byId.size > before;
    }

    async close(): Promise<void> {
        await Promise.all(this.links.map((link) => link.close()));
    }
}
