import type { Origin } from "../backups/names";
import type { Backup } from "../backups/store";
import type { Credentials, NodeSpec } from "../drivers/driver";
import { quotaOf, withDefaults } from "../etcd/defaults";
import { DEFAULT_LEAVES, type LeafOptions, type Pki } from "../etcd/pki";
import type { Settings } from "../etcd/settings";
import { minorOf } from "../planner/minors";
import type { Desired } from "../planner/types";
import { digestOf } from "./json";

/** What makes a cluster this one, for all of its life. */
export interface Identity {
    /** etcd's `initial-cluster-token`. Every ticket names it. */
    token: string;
    /** Signs the node descriptions that we leave in etcd and on nodes. */
    signingKey: string;
    /** Undefined without TLS. */
    pki?: Pki;
}

export interface Adoption {
    endpoints: string[];
    clusterId: string;
}

/** Enough to find a cluster and look at it. */
export interface ClusterAccess {
    identity: Identity;
    /** From the stack's state. */
    clusterId?: string;
    /** Also from the state: the restores and recoveries that led to that cluster. */
    lineage?: string[];
    /** The ids of the nodes that the program asks for. */
    wanted?: string[];
    /** Until the adoption has finished. After that, etcd's records lead to the adopted members. */
    adoption?: Adoption;
    /** Where to start looking. Others are found from these. */
    nodes: NodeSpec[];
    credentials?: Credentials;
}

export interface Goal {
    /** Empty to destroy the cluster. */
    nodes: NodeSpec[];
    version: string;
    settings: Settings;
    leaves?: LeafOptions;
    /** A minor, such as "3.6". */
    downgradeTo?: string;
    auth?: boolean;
    defragmentAboveMiB?: number;
    backup?: Backup;
    /** The user has asked to go on without the snapshot. */
    skipBackup?: boolean;
    /** For the names of this cluster's snapshots. */
    origin?: Pick<Origin, "slug" | "stack">;
    /** The version of the last run that finished. */
    upgradeFrom?: string;
    restore?: { key: string; from: string };
    recover?: string;
    spent?: string[];
    hasAdopted?: boolean;
    retireAdopted?: boolean;
    /** The id of the Membership resource. */
    owner: string;
}

export const authoritiesOf = ({ pki }: Identity): string[] => pki?.authorities.map(({ name }) => name) ?? [];

/** A preview has nodes that are no more than an id, and CAs that are no more than a name. */
export function desiredOf(
    goal: Omit<Goal, "nodes"> & { nodes: { id: string }[] },
    authorities: string[],
    { clusterId, lineage = [] }: Pick<ClusterAccess, "clusterId" | "lineage">,
): Desired {
    const { version, settings, leaves = DEFAULT_LEAVES, downgradeTo, auth, defragmentAboveMiB, owner } = goal;
    return {
        nodes: goal.nodes.map(({ id }) => id),
        version,
        // Of the user's settings alone, so that a new release of this package makes no member stale.
        settings: digestOf(settings),
        quota: quotaOf(withDefaults(settings, version)),
        authorities,
        leaves: digestOf(leaves),
        downgradeTo: downgradeTo === undefined ? undefined : minorOf(downgradeTo),
        auth,
        defragmentAbove: defragmentAboveMiB === undefined ? undefined : defragmentAboveMiB * 2 ** 20,
        backup: goal.backup !== undefined && !goal.skipBackup,
        restore: goal.restore,
        recover: goal.recover,
        spent: goal.spent,
        lineage,
        hasAdopted: goal.hasAdopted,
        retireAdopted: goal.retireAdopted,
        owner,
        founded: clusterId !== undefined,
        ending: goal.nodes.length === 0,
    };
}
