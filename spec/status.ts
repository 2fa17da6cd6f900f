import type { Arguments } from "./arguments";
import type { NodeLocation, NodeSpec } from "./node-spec";

export interface ClusterMember {
    name: string;
    /** In hex, as etcdctl prints it. */
    id: string;
    clientUrl: string;
    peerUrl: string;
    /** Set on a member that something else built, and that has not been retired. */
    adopted?: true;
}

/** A credential that the user has deleted. The list only grows. */
export interface Revocation {
    kind: "certificate" | "user" | "role" | "password";
    name: string;
    /** A certificate's serial number, in hex, or a password's digest. For the others it is random, since a name can be deleted twice. */
    id: string;
    /** It was deleted while auth was off, so no connection owes its rights to it. */
    unused?: true;
}

/** What runs have established. `reconcile` returns it, and the front end keeps it for the next run. A new cluster's is empty. */
export interface Status {
    /** Unset until a run has finished. */
    clusterId?: string;
    members?: ClusterMember[];
    /** By the name of each member. */
    locations?: Record<string, NodeLocation>;
    /** The keys of the restores and recoveries that have run. */
    lineage?: string[];
    /** The keys of requests that will never run, such as a recovery that found a quorum. */
    spent?: string[];
    /** The stacks that have reclaimed the cluster, oldest first. */
    epoch?: string[];
    hasAdopted?: boolean;
    isAuthOn?: boolean;
    revoked?: Revocation[];
    /** Credentials that were about to be deleted. They count as revoked only if no ticket is left to tell. */
    presumedRevoked?: Revocation[];
    /** When `backup.every` got its value, in milliseconds since 1970. */
    scheduledSince?: number;
    /** The nodes of earlier runs. A run looks at these and at the wanted ones, and finds any others through them. */
    nodes?: NodeSpec[];
    /** The ids of the nodes that a reclaim has found, and that the user has not replaced by name. It is never stored. */
    formerNodes?: string[];
    /** What the last run was asked for. */
    applied?: Pick<Arguments, "version" | "backup" | "restore">;
}
