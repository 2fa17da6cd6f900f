// Our keys in etcd. They are under the cluster's id, so that those in a snapshot of another cluster mean nothing.
import type { NodeSpec } from "../drivers/driver";
import type { Admin, Entry } from "../etcd/admin";
import type { Identity } from "./cluster";
import { parseJson } from "./json";
import { sign, verify } from "./signed-nodes";

export interface Recorded {
    nodes: NodeSpec[];
    proxies?: NodeSpec[];
    owner?: string;
}

export class Records {
    private readonly prefix: string;

    constructor(
        private readonly admin: Admin,
        clusterId: string,
        private readonly identity: Identity,
    ) {
        this.prefix = `/pulumi-etcd-cluster/${clusterId}/`;
    }

    async read(options: { serializable: boolean }): Promise<Recorded> {
        const entries = await this.admin.entriesUnder(this.prefix, options);
        const specs = entries.flatMap(({ value }) => verify(parseJson(value), this.identity) ?? []);
        return {
            nodes: specs.filter(({ role }) => role === undefined),
            proxies: specs.filter(({ role }) => role === "proxy"),
            owner: entries.find(({ key }) => key === `${this.prefix}owner`)?.value,
        };
    }

    record(node: NodeSpec): Promise<void> {
        return this.admin.put(this.keyOf(node), JSON.stringify(sign(node, this.identity)));
    }

    forget(node: NodeSpec): Promise<void> {
        return this.admin.delete(this.keyOf(node));
    }

    /** All that one Proxy has. Others' stay. */
    async setProxies(owner: string, proxies: NodeSpec[]): Promise<void> {
        const prefix = `${this.prefix}proxies/${owner}/`;
        // The first description of a node is the newest.
        const wanted = new Map(proxies.toReversed().map((node) => [prefix + encodeURIComponent(node.id), node]));
        for (const [key, node] of wanted) await this.admin.put(key, JSON.stringify(sign(node, this.identity)));
        for (const { key } of await this.admin.entriesUnder(prefix)) if (!wanted.has(key)) await this.admin.delete(key);
    }

    stamp(owner: string): Promise<void> {
        return this.admin.put(`${this.prefix}owner`, owner);
    }

    /** All but the lock, which goes with its lease. */
    async erase(): Promise<void> {
        const entries = await this.admin.entriesUnder(this.prefix);
        for (const { key, lease } of entries.reverse()) if (lease === "0") await this.admin.delete(key);
    }

    async lockHolder(): Promise<Entry | undefined> {
        const key = `${this.prefix}lock`;
        return (await this.admin.entriesUnder(key)).find((entry) => entry.key === key);
    }

    offerLock(holder: string, lease: string): Promise<void> {
        return this.admin.putIfAbsent({ key: `${this.prefix}lock`, value: holder, lease });
    }

    private keyOf({ id }: NodeSpec): string {
        return `${this.prefix}nodes/${encodeURIComponent(id)}`;
    }
}
