// Our keys in etcd. They are under the cluster's id, so that those in a snapshot of another cluster mean nothing.
import { addressOf } from "../../base/addresses";
import { parseJson } from "../../base/json";
import type { Admin, Entry } from "../../etcd/client/admin";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import type { StoredSpec } from "../../spec/stored-spec";
import type { Maintenance } from "../../planner/observed";
import { journalIn, presenceIn, type Journal, type Presence } from "./keeper-records";
import { signed, verified, type Signable } from "./signatures";

export interface Recorded {
    nodes: NodeSpec[];
    proxies?: NodeSpec[];
    owner?: string;
    spec?: StoredSpec;
    epoch?: string[];
    /** Those that have not expired. */
    maintenance?: (Maintenance & { node: string })[];
    /** Of the keepers, unless it has expired. */
    pause?: Signable["pause"];
    keepers?: Presence[];
    journal?: Journal;
}

/** All of the package's keys are under this, those of earlier clusters too. */
export const OWN_PREFIX = "/pulumi-etcd-cluster/";
/** Copies have a prefix of their own, since every observation reads all of the records. */
export const copiesPrefixOf = (clusterId: string): string => `${OWN_PREFIX}${clusterId}.copies/`;
/** More keys than all the proxies of a cluster register. */
const KEYS_TO_LOOK_AT = 100;

/** Whether there is any key but the package's own, and those under which these proxies register. */
export async function holdsUsersKeys(admin: Admin, proxies: NodeSpec[]): Promise<boolean> {
    const before = await admin.keys.between("", OWN_PREFIX, KEYS_TO_LOOK_AT);
    const after = await admin.keys.between(OWN_PREFIX.replace(/\/$/, "0"), "", KEYS_TO_LOOK_AT);
    const endings = proxies.map(({ clientUrl }) => `/${addressOf(clientUrl)}`);
    return [...before, ...after].some(({ key, lease }) => lease === "0" || !endings.some((end) => key.endsWith(end)));
}

export const isInForce = (pause: Recorded["pause"]): boolean =>
    pause !== undefined && (pause.until === undefined || Date.parse(pause.until) > Date.now());

export class Records {
    private readonly prefix: string;

    constructor(
        private readonly admin: Admin,
        private readonly clusterId: string,
        private readonly identity: Identity,
    ) {
        this.prefix = `${OWN_PREFIX}${clusterId}/`;
    }

    async read(options: { serializable: boolean }): Promise<Recorded> {
        const entries = await this.admin.entriesUnder(this.prefix, options);
        const values = entries.map(({ value }) => parseJson(value));
        const specs = values.flatMap((value) => verified("node", value, this.identity) ?? []);
        const at = (name: string): unknown => values[entries.findIndex(({ key }) => key === this.prefix + name)];
        const pause = verified("pause", at("pause"), this.identity);
        return {
            pause: isInForce(pause) ? pause : undefined,
            keepers: values.flatMap(
                (value, index) => (entries[index]?.key.startsWith(this.presenceKeyOf("")) && presenceIn(value)) || [],
            ),
            journal: journalIn(at("journal")),
            nodes: specs.filter(({ role }) => role === undefined),
            proxies: specs.filter(({ role }) => role === "proxy"),
            owner: entries.find(({ key }) => key === `${this.prefix}owner`)?.value,
            spec: verified("spec", at("spec"), this.identity),
            epoch: verified("epoch", at("epoch"), this.identity),
            maintenance: values
                .flatMap((value) => verified("maintenance", value, this.identity) ?? [])
                .filter(({ until }) => Date.parse(until) > Date.now()),
        };
    }

    record(node: NodeSpec): Promise<void> {
        return this.putSigned(this.keyOf(node), "node", node);
    }

    forget(node: NodeSpec): Promise<void> {
        return this.admin.delete(this.keyOf(node));
    }

    /** Replaces the recorded proxies of this owner. Other owners' proxies stay. */
    async setProxies(owner: string, proxies: NodeSpec[]): Promise<void> {
        const prefix = `${this.prefix}proxies/${owner}/`;
        // The first description of a node is the newest.
        const wanted = new Map(proxies.toReversed().map((node) => [prefix + encodeURIComponent(node.id), node]));
        for (const [key, node] of wanted) await this.putSigned(key, "node", node);
        for (const { key } of await this.admin.entriesUnder(prefix)) if (!wanted.has(key)) await this.admin.delete(key);
    }

    async forgetProxies(): Promise<void> {
        for (const { key } of await this.admin.entriesUnder(`${this.prefix}proxies/`)) await this.admin.delete(key);
    }

    storeSpec(spec: StoredSpec): Promise<void> {
        return this.putSigned(`${this.prefix}spec`, "spec", spec);
    }

    storeEpoch(epoch: string[]): Promise<void> {
        return this.putSigned(`${this.prefix}epoch`, "epoch", epoch);
    }

    /** Without `maintenance`, ends it. */
    setMaintenance(node: string, maintenance?: Maintenance): Promise<void> {
        const key = `${this.prefix}maintenance/${encodeURIComponent(node)}`;
        if (!maintenance) return this.admin.delete(key);
        return this.putSigned(key, "maintenance", { ...maintenance, node });
    }

    /** Without `pause`, lets the keepers go on. */
    setPause(pause?: Signable["pause"]): Promise<void> {
        const key = `${this.prefix}pause`;
        return pause ? this.putSigned(key, "pause", pause) : this.admin.delete(key);
    }

    storeJournal(journal: Journal): Promise<void> {
        return this.admin.put(`${this.prefix}journal`, JSON.stringify(journal));
    }

    presenceKeyOf(instance: string): string {
        return `${this.prefix}keepers/${instance}`;
    }

    stamp(owner: string): Promise<void> {
        return this.admin.put(`${this.prefix}owner`, owner);
    }

    /** Leaves no key behind. */
    async moveRevision(): Promise<void> {
        await this.admin.put(`${this.prefix}touch`, "");
        await this.admin.delete(`${this.prefix}touch`);
    }

    /** Deletes the records and the copies. The lock stays, and goes with its lease. */
    async erase(): Promise<void> {
        const entries = await this.admin.entriesUnder(this.prefix);
        const copies = await this.admin.entriesUnder(copiesPrefixOf(this.clusterId));
        for (const { key, lease } of [...copies, ...entries.reverse()]) if (lease === "0") await this.admin.delete(key);
    }

    async lockHolder(): Promise<Entry | undefined> {
        const key = `${this.prefix}lock`;
        return (await this.admin.entriesUnder(key)).find((entry) => entry.key === key);
    }

    offerLock(holder: string, lease: string): Promise<void> {
        return this.admin.putIfAbsent({ key: `${this.prefix}lock`, value: holder, lease });
    }

    private async putSigned<Kind extends keyof Signable>(
        key: string,
        kind: Kind,
        value: Signable[Kind],
    ): Promise<void> {
        const entry = signed(kind, value, this.identity);
        if (!entry) throw new Error(`a keeper cannot sign a new ${kind} record`);
        await this.admin.put(key, JSON.stringify(entry));
    }

    private keyOf({ id }: NodeSpec): string {
        return `${this.prefix}nodes/${encodeURIComponent(id)}`;
    }
}
