import { setImmediate } from "node:timers/promises";
import type * as pulumi from "@pulumi/pulumi";
import { reissued, type Declared } from "../../dynamic-providers/access/declared";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { known } from "../../spec/unknown";
import type { Permission } from "../../etcd/client/permission";
import { plainPart } from "../plain-data";

export interface DeclaredCertificate {
    /** The resource's name, and then the names in its aliases. */
    names: [string, ...string[]];
    commonName?: unknown;
    reissue?: string;
}

/** A hidden property of a Role's `name` output. It holds the name, if that was a plain value. */
const ROLE_NAME = Symbol("role name");

/**
 * Collects the credentials, Proxies and Keepers that the program declares for a cluster before it first yields to the event
 * loop. It takes plain values only: an Output may wait for the cluster, which would then wait for itself.
 */
export class Declarations {
    private readonly declared: Declared = { users: [], roles: [], credentials: [], renamed: [] };
    private isOpen = true;
    private readonly lastDeclarations: (() => void)[] = [];
    readonly all: Promise<Declared> = setImmediate().then(() => {
        for (const declare of this.lastDeclarations) declare();
        this.isOpen = false;
        return this.declared;
    });

    readonly proxies: (pulumi.Resource & {
        nodes: { spec: pulumi.Input<NodeSpec>; credentials?: pulumi.Input<Json> }[];
    })[] = [];
    readonly proxyCount: Promise<number | undefined> = this.all.then(() =>
        this.isPartial ? undefined : this.proxies.length,
    );
    hasBackupKeeper = false;

    /**
     * In the plugin the other components are declared in later calls, so this list misses them, and is marked
     * `isPartial`.
     */
    constructor(readonly isPartial: boolean) {
        if (isPartial) this.declared.isPartial = true;
    }

    addProxy(proxy: Declarations["proxies"][number]): void {
        this.proxies.push(proxy);
    }

    addBackupKeeper(): void {
        this.hasBackupKeeper ||= this.isOpen;
    }

    /** For resources that depend on what else the program has declared. */
    atClose(declare: () => void): void {
        this.lastDeclarations.push(declare);
    }

    /**
     * `addUser`, `addRole` and `addCertificate` return the credential's label. Outside the plugin, they return
     * undefined if it was declared too late to be collected.
     */
    addUser(resource: string, name: unknown, roles: unknown, hasPassword: boolean): string | undefined {
        const names = (Array.isArray(roles) ? (roles as unknown[]) : []).flatMap((role) =>
            typeof role === "string" ? role : ((role as { [ROLE_NAME]?: string } | undefined)?.[ROLE_NAME] ?? []),
        );
        if (this.isOpen && typeof name === "string") this.declared.users.push({ name, roles: names, hasPassword });
        return this.add(`user "${typeof name === "string" ? name : resource}"`);
    }

    addRole(resource: string, name: unknown, given: unknown): string | undefined {
        const list = Array.isArray(given) ? (given as unknown[]) : [];
        const permissions = list.flatMap((permission) => known(plainPart(permission) as Permission) ?? []);
        if (this.isOpen && typeof name === "string") this.declared.roles.push({ name, permissions });
        return this.add(`role "${typeof name === "string" ? name : resource}"`);
    }

    addCertificate({ names: [name, ...aliases], commonName, reissue }: DeclaredCertificate): string | undefined {
        const labelOf = (resource: string): string => {
            const user = typeof commonName === "string" && commonName !== resource ? ` for "${commonName}"` : "";
            return reissued(`certificate "${resource}"${user}`, reissue);
        };
        // Without a `commonName`, a new name is a new user, and so a new certificate.
        if (this.isOpen && commonName !== undefined) this.declared.renamed.push(...aliases.map(labelOf));
        return this.add(labelOf(name));
    }

    private add(label: string): string | undefined {
        if (this.isOpen) this.declared.credentials.push(label);
        return this.isOpen || this.isPartial ? label : undefined;
    }
}

export function rememberRoleName(output: pulumi.Output<string>, name: unknown): void {
    if (typeof name === "string") Object.defineProperty(output, ROLE_NAME, { value: name });
}
