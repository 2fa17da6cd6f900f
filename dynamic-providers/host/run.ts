import { ADOPTED } from "../../drivers/adopted/driver";
import { Connections } from "../../drivers/connections";
import type { Credentials } from "../../drivers/driver";
import type { KubernetesCredentials } from "../../drivers/kubernetes/client/connect";
import { NAMESPACE_UID } from "../../drivers/pool";
import { Leaves } from "../../reconciler/act/leaves";
import type { Context, RunEvent } from "../../reconciler/context";
import type { AccessKit } from "../../spec/access-kit";
import type { NodeSpec } from "../../spec/node-spec";
import { explain } from "../words/cures";
import { FORCE_DELETE, SKIP_BACKUP } from "../words/overrides";
import { ClusterMemory, type ClusterRoute } from "./cluster-memory";

/** A `status` line replaces the resource's last one. The other kinds stay in the run's output. */
export type Log = (kind: "status" | "info" | "warning", message: string, urn?: string) => void;

export interface RunOptions {
    log: Log;
    /** Aborted once the engine is gone. */
    signal?: AbortSignal;
    /** Aborted at the user's first Ctrl-C, of which only the plugin is told. */
    cancel?: AbortSignal;
    /** The environment that the user's overrides are read from. */
    env?: NodeJS.ProcessEnv;
}

/** One `pulumi` command, as its hooks see it. Pulumi passes nothing to a delete but its own state, so hooks share the rest here. */
export class Run {
    readonly log: Log;
    /** Ends a wait that is safe to end at any point. */
    readonly signal: AbortSignal;
    readonly connections: Connections;
    /** The user has asked to go on without the snapshots that a run would take. */
    readonly skipBackup: boolean;
    /** The names of the nodes that the user has declared gone for good, in the environment or in `forceDelete`. */
    readonly forceDeleted: string[];
    /** The names from the environment alone. They also pass the guard, since they cannot be left in a program by mistake. */
    readonly unguarded: readonly string[];

    /** The engine does not tell a hook, so this is false until Membership's `check` has heard it from the program. */
    isPreview = false;

    /** By id, the proxies' nodes that the program declares. Not kept by cluster, since two clusters can share a host. */
    readonly proxyNodes = new Map<string, NodeSpec>();
    /** By node id, the logins that Membership needs to ask proxies, including those that are being replaced. */
    readonly proxyCredentials = new Map<string, Credentials | undefined>();
    /** By the URN of its ProxySet, each Proxy that the program declares. Once its wanted proxies serve, its others may go. */
    readonly proxySets = new Map<string, { credentials?: Credentials; isServing: boolean }>();
    /** By location, the digests of snapshots. A diff and the update after it must agree, and a digest can take a download. */
    readonly snapshotDigests = new Map<string, Promise<string | Error>>();

    /** The uids of the Kubernetes namespaces that this preview cannot look into. Always empty in a run that changes anything. */
    readonly unseenNamespaces = new Set<string>();

    /** The names that this stack's nodes had before the run. A node that replaces one must get another. */
    readonly usedNames = new Set<string>();
    /** The names of the nodes that belong to another stack. They leave the state, and stay as they are. */
    readonly forgotten = new Set<string>();
    /** By cluster, the program's access kits. A delete gets only the stored one, whose certificate may have been reissued. */
    readonly accessKits = new Map<string, AccessKit>();
    /** The certificates that Members make ahead, for Membership to use. */
    readonly leaves = new Leaves();

    private readonly clusters = new Map<string, ClusterMemory>();
    private readonly stops: Pick<Context, "signal" | "cancel">;

    constructor({ log, signal, cancel, env = {} }: RunOptions) {
        this.log = log;
        this.stops = { signal, cancel };
        this.signal = AbortSignal.any([signal, cancel].filter((given) => given !== undefined));
        this.connections = new Connections({ namespaceUid: env[NAMESPACE_UID] }, (line) => {
            log("info", line);
        });
        this.skipBackup = env[SKIP_BACKUP] === "true";
        this.unguarded = env[FORCE_DELETE]?.split(/[\s,]+/) ?? [];
        this.forceDeleted = [...this.unguarded];
    }

    /** Takes a Cluster's `forceDelete`. A node's name is unique in the stack, but "adopted" is about one cluster. */
    learnForceDelete(names: string[] = []): void {
        this.forceDeleted.push(...names.filter((name) => name !== ADOPTED));
    }

    /** Logs each line as a warning, on the resource with this URN. */
    warner(urn?: string): (line: string) => void {
        return (line) => {
            this.log("warning", line, urn);
        };
    }

    cluster({ token }: { token: string }): ClusterMemory {
        const memory = this.clusters.get(token) ?? new ClusterMemory();
        this.clusters.set(token, memory);
        return memory;
    }

    /** Whether this is a preview that cannot look at the nodes with these logins. A `diff` then compares its inputs alone. */
    cannotSee(credentials: Credentials | undefined): boolean {
        const { home } = (credentials?.kubernetes ?? {}) as Partial<KubernetesCredentials>;
        return this.unseenNamespaces.has(home?.namespaceUid ?? "");
    }

    /** What the reconciler is lent. Its lines are logged on the resource with this URN. */
    context(credentials?: Credentials, urn?: string): Context {
        const { connections, proxyCredentials, forceDeleted, skipBackup, leaves, snapshotDigests, stops } = this;
        const onEvent = ({ level, message }: RunEvent): void => {
            this.log(level, message, urn);
        };
        const user = { forceDeleted, skipBackup, explain, onEvent };
        return { connections, credentials, proxyCredentials, leaves, snapshotDigests, ...stops, ...user };
    }

    /** The route of every cluster whose Membership or Revocations takes part in this run. */
    routes(): ClusterRoute[] {
        return [...this.clusters.values()].flatMap(
            (memory) => memory.route ?? (memory.hasCheckedRevocations ? memory.lentRoute : undefined) ?? [],
        );
    }
}
