import { createHash } from "node:crypto";
import type { Credentials, NodeSpec } from "../drivers/driver";
import type { Pki } from "../etcd/pki";
import type { Settings } from "../etcd/settings";
import type { Desired } from "../planner/types";

/** What makes a cluster this one, for all of its life. */
export interface Identity {
    /** etcd's `initial-cluster-token`. Every ticket names it. */
    token: string;
    /** Signs the node descriptions that we leave in etcd and on nodes. */
    signingKey: string;
    /** Undefined without TLS. */
    pki?: Pki;
}

/** Enough to find a cluster and look at it. */
export interface ClusterAccess {
    identity: Identity;
    /** From the stack's state. */
    clusterId?: string;
    /** Where to start looking. Others are found from these. */
    nodes: NodeSpec[];
    credentials?: Credentials;
}

export interface Goal {
    /** Empty to destroy the cluster. */
    nodes: NodeSpec[];
    version: string;
    settings: Settings;
    /** The id of the Membership resource. */
    owner: string;
}

/** A preview has nodes that are no more than an id. */
export function desiredOf(
    goal: Omit<Goal, "nodes"> & { nodes: { id: string }[] },
    clusterId: string | undefined,
): Desired {
    return {
        nodes: goal.nodes.map(({ id }) => id),
        version: goal.version,
        // Of the user's settings alone, so that a new release of this package makes no member stale.
        settings: createHash("sha256")
            .update(JSON.stringify(goal.settings, Object.keys(goal.settings).sort()))
            .digest("hex")
            .slice(0, 16),
        owner: goal.owner,
        founded: clusterId !== undefined,
        ending: goal.nodes.length === 0,
    };
}
