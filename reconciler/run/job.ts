import type { Occasion, Origin } from "../../backups/names";
import type { Adoption } from "../../spec/adoption";
import type { Backup } from "../../spec/backup";
import type { Connections } from "../../drivers/connections";
import type { Credentials, NodeSpec } from "../../drivers/driver";
import { quotaOf, withDefaults } from "../../etcd/config/defaults";
import type { Permission } from "../../etcd/client/permission";
import { DEFAULT_LEAVES, type LeafOptions, type Pki } from "../../etcd/pki/pki";
import type { Settings } from "../../etcd/config/settings";
import { minorOf } from "../../planner/facts/minors";
import type { Desired, Intent, Revocation } from "../../planner/types";
import { digestOf } from "../../base/json";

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
    /** Also from the state: the restores and recoveries that led to that cluster. */
    lineage?: string[];
    /** The ids of the nodes that the program asks for. */
    wanted?: string[];
    /** Until the adoption has finished. After that, etcd's records lead to the adopted members. */
    adoption?: Adoption;
    /** Where to start looking. Others are found from these. */
    nodes: NodeSpec[];
    credentials?: Credentials;
    connections?: Connections;
}

export interface RestoreRequest {
    key: string;
    from: string;
    /** The user means to put another cluster's data in the place of this one's. */
    fromAnotherCluster?: boolean;
    /** Why its content could not be told. It may have been restored already, so it must not run. */
    unreadable?: string;
    spellings?: string[];
}

/** Rights that are not known before the cluster serves are left out, and count as none. */
export interface DeclaredAccess {
    users: { name: string; roles: string[]; hasPassword: boolean }[];
    roles: { name: string; permissions: Permission[] }[];
}

export interface Goal {
    intent: Intent;
    /** Those that are to be the voters. A destroy has none. */
    nodes: NodeSpec[];
    version: string;
    settings: Settings;
    leaves?: LeafOptions;
    /** A minor, such as "3.6". */
    downgradeTo?: string;
    auth?: boolean;
    defragmentAboveMiB?: number;
    backup?: Backup;
    /** `backup` names another place than at the last run that finished. */
    firstBackup?: boolean;
    /** Without `backup`, where a destroy saves users' keys, or that it must refuse. Undefined if they may be lost. */
    lastResort?: Backup | "refuse";
    /** The user has asked to go on without the snapshot. */
    skipBackup?: boolean;
    /** For the names of this cluster's snapshots. */
    origin?: Pick<Origin, "slug" | "stack">;
    /** For the name of a snapshot of that kind. */
    notes?: Partial<Record<Occasion, string>>;
    restore?: RestoreRequest;
    /** What a restored database is brought to before it takes clients. */
    access?: DeclaredAccess;
    /** At the last run that finished. */
    wasAuthOn?: boolean;
    revoked?: Revocation[];
    presumedRevoked?: Revocation[];
    /** Data that was set aside longer ago than this is deleted. */
    pruneAfterMs?: number;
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
    const { intent, skipBackup } = goal;
    const lastResort = skipBackup ? undefined : goal.lastResort;
    if (intent === "converge" && goal.nodes.length === 0)
        throw new Error(
            "The platform has no node for the cluster. Give it at least one. To end a cluster, destroy it.",
        );
    return {
        intent,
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
        backup: goal.backup !== undefined && !skipBackup,
        firstBackup: goal.backup !== undefined && goal.firstBackup,
        ifKeysAtEnd: typeof lastResort === "object" ? "save" : lastResort,
        revoked: goal.revoked,
        presumedRevoked: goal.presumedRevoked,
        restore: goal.restore,
        recover: goal.recover,
        spent: goal.spent,
        lineage,
        hasAdopted: goal.hasAdopted,
        retireAdopted: goal.retireAdopted,
        owner,
        founded: clusterId !== undefined,
    };
}
