import type * as pulumi from "@pulumi/pulumi";
import type { Json, NodeLocation, NodeSpec } from "../../spec/node-spec";
import type { Former } from "../cluster/reclaim";
import type { KeeperHosting } from "../keepers/hosting";

/** Where a cluster's nodes run. One value may serve several clusters. */
export interface Platform {
    /** Names for the slots, where each is tied to a machine. `size` defaults to their number. */
    readonly slots?: readonly string[];
    /** `setUp` takes a context with `upstream`, and its drivers take a ticket with `flags`. Default: false. */
    readonly runsProxies?: boolean;
    /** @internal With `reclaim`, `declareNode` takes over the `former` node. Otherwise the members move to new nodes. */
    readonly reclaimsInPlace?: boolean;
    /** Declares what the cluster's nodes share. */
    setUp(cluster: ClusterContext): Site;
}

export interface ClusterContext {
    /** The component's name. Name shared resources after it. */
    name: string;
    size: number;
    tls: boolean;
    /** The Cluster has `login: "password"`. */
    hasPasswords?: boolean;
    version: pulumi.Output<string>;
    /** Set when the nodes are the proxies of the cluster at this site. They need no volume and no peer port. */
    upstream?: Site;
    /** @internal Set while the Cluster has `reclaim`. */
    former?: Former;
    /** Pass these to every resource. */
    opts: pulumi.CustomResourceOptions;
}

/** A platform, set up for one cluster. */
export interface Site {
    /** A client URL that outlives every member. Drivers then report `inService`. */
    readonly endpoint?: pulumi.Input<string>;
    /** Those of the platform's `slots` that a smaller `size` takes. Default: the first ones. */
    readonly slots?: readonly string[];
    /**
     * Every value that the data or the address of this slot's node depends on, and the platform's own name. When it changes,
     * the slot gets a new node beside the old one. It is stored, so a later release must return the same value.
     */
    placement(slot: number): pulumi.Input<Json>;
    /** Declares a node without starting etcd on it. All its resources must be replaced when its `name` changes. */
    declareNode(node: NodeContext): DeclaredNode;
    /**
     * Declares what takes snapshots with no Pulumi run. Without it, `backup.every` needs a Keeper. `pulumi up` runs the
     * job once as a test on the built-in platforms, but not on a custom one.
     */
    scheduleBackups?(job: BackupJob): void;
    /** @internal How it runs a Keeper. */
    readonly keepers?: KeeperHosting;
}

export interface BackupJob {
    /** It divides an hour or a day. */
    everyMinutes: number;
    /**
     * A secret. `sh upload.sh FILE` checks and uploads a snapshot, and needs curl and `curl.conf` beside it. With TLS,
     * `ca.crt` and `client.pem` are for etcdctl. With `login: "password"` there is no `client.pem`, and `user` has the
     * value for `ETCDCTL_USER`.
     */
    files: pulumi.Output<Record<string, string>>;
    nodes: (DeclaredNode & Pick<NodeContext, "resourceName">)[];
}

export interface NodeContext {
    /** From 0. */
    slot: number;
    /** For the node's Pulumi resources. It stays when the node is replaced. */
    resourceName: string;
    /** A DNS label that is new for each node, and the name of its member. */
    name: pulumi.Output<string>;
    /** @internal The node that was found in this slot, while the cluster is being reclaimed in place. */
    former?: pulumi.Output<NodeSpec | undefined>;
}

export interface DeclaredNode {
    spec: pulumi.Input<NodeSpec>;
    /** Its host and its zone, if the program can know them. Keep it apart from the node's name, so that a preview knows it. */
    location?: pulumi.Input<NodeLocation>;
    /** What its driver logs in with, kept as a secret. Prefer a way to get a token: a destroy uses what was last stored. */
    credentials?: pulumi.Input<Json>;
    /** None of these is deleted while the node may be a voter. */
    resources: pulumi.Resource[];
}
