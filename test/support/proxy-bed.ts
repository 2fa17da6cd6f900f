import { join } from "node:path";
import type { Etcd3 } from "etcd3";
import { Connections } from "../../drivers/connections";
import { LocalDriver, type LocalOptions } from "../../drivers/local/driver";
import { requireDone } from "../../dynamic-providers/words/outcome";
import { Admin } from "../../etcd/client/admin";
import { proxyFlags, type ProxyFlags } from "../../etcd/config/proxy";
import { createProxyFiles } from "../../etcd/pki/certificates";
import { DEFAULT_LEAVES } from "../../etcd/pki/pki";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import type { OnVoter } from "../../reconciler/proxies/instance";
import type { ProxySpec } from "../../reconciler/proxies/changes";
import { reconcileProxies } from "../../reconciler/proxies/proxy-world";
import { Records } from "../../reconciler/stored/records";
import { withVoter } from "../../reconciler/survey";
import type { NodeSpec } from "../../spec/node-spec";
import type { Bed } from "./bed";
import { withClient } from "./clients/client";
import { proxyPidsUnder } from "./system/processes";

export const PREFIX = "/proxies";

/** Real proxies in front of a Bed, with no Pulumi. */
export class ProxyBed {
    private constructor(
        readonly bed: Bed,
        readonly nodes: NodeSpec[],
    ) {}

    static async create(bed: Bed, names: string) {
        const specs = await Promise.all(names.split(" ").map((name) => bed.declare(name)));
        return new ProxyBed(
            bed,
            specs.map((spec) => ({ ...spec, role: "proxy" as const })),
        );
    }

    /** Returns its status lines. */
    async roll(members: string, goal: Partial<ProxySpec> = {}, timeouts = {}) {
        const { bed, nodes } = this;
        const connections = new Connections();
        const target = { identity: bed.identity, nodes: members.split(" ").map((name) => bed.spec(name)) };
        const onVoter: OnVoter = (use) => withVoter(target, { connections }, 30_000, use);
        const lines: string[] = [];
        await this.record(members);
        const outcome = await reconcileProxies(
            {
                identity: bed.identity,
                clusterId: bed.clusterId!,
                nodes,
                endpoints: bed.urls(members),
                version: DEFAULT_VERSION,
                settings: { resolverPrefix: PREFIX },
                leaves: DEFAULT_LEAVES,
                timeouts,
                ...goal,
            },
            { earlier: [], onVoter, connections, onEvent: ({ message }) => lines.push(message) },
        );
        requireDone(outcome);
        return lines;
    }

    async record(members: string) {
        const { bed } = this;
        const admin = new Admin(new URL(bed.urls(members)[0]).host, bed.identity);
        await new Records(admin, bed.clusterId!, bed.identity)
            .setProxies("test", this.nodes)
            .finally(() => admin.close());
    }

    /** As a script or a supervisor would: with no gate. Keeps the ticket that it has. */
    async startBare(index: number, members: string, overrides: Partial<ProxyFlags> = {}) {
        const [node, { pki }] = [this.nodes[index], this.bed.identity];
        const driver = this.driver(index);
        const place = { clientUrl: node.clientUrl, layout: driver.layout, endpoints: this.bed.urls(members) };
        await driver.stop();
        await driver.prepare(DEFAULT_VERSION);
        await driver.writeTicket({
            config: (await driver.inspect()).ticket ?? "",
            version: DEFAULT_VERSION,
            flags: { ...proxyFlags(place, { resolverPrefix: PREFIX }), ...overrides },
            tls: pki && (await createProxyFiles(pki, node, DEFAULT_LEAVES)).files,
        });
        await driver.start(DEFAULT_VERSION);
    }

    driver(index: number) {
        return new LocalDriver(this.nodes[index].options as LocalOptions);
    }

    pids() {
        return this.nodes.map(({ id }) => proxyPidsUnder(join(this.bed.folder, id))[0]);
    }

    ask<Result>(index: number, use: (client: Etcd3) => PromiseLike<Result>) {
        return withClient(this.nodes[index].clientUrl, this.bed.credentials, use);
    }

    /** The names of the proxies whose keys this member has. */
    async registered(through: string) {
        const keys = await this.bed.ask(through, (etcd) => etcd.getAll().prefix(`${PREFIX}/`).keys());
        return this.nodes
            .filter(({ clientUrl }) => keys.includes(`${PREFIX}/${new URL(clientUrl).host}`))
            .map(({ name }) => name);
    }
}
