import type { OpenArguments } from "../spec/arguments";
import type { KeeperDuty, RepairKind } from "../spec/parts/keeper";
import type { Revocation } from "../spec/status";
import type { SpecMark } from "./observed";

/** What the spec and the status ask of this run. The arguments that need no translation come as they are. */
export interface Desired extends Omit<OpenArguments, "authorities" | "leaves" | "revoke"> {
    /** Ids of the nodes that should be the voters, in the order in which they join. */
    nodes: string[];
    version: string;
    /** The version that the last finished run was asked for. */
    lastVersion?: string;
    /** A digest of the settings: the planner only compares it. */
    settings: string;
    /** The database's limit under those settings, in bytes. */
    quota: number;
    /** Names of the CAs to trust. The first signs. Empty without TLS. */
    authorities: string[];
    /** A digest of what else goes into a member's certificates. */
    leaves: string;
    /** Whether to take a snapshot before a change that cannot be undone. */
    backup?: boolean;
    /** The backup store is new, and holds no snapshot of this cluster yet. */
    firstBackup?: boolean;
    /** What a destroy with no `backup` does about users' keys. Undefined if the user has chosen to lose them. */
    ifKeysAtEnd?: "save" | "refuse";
    /** A request runs once, by its `key`. With no status to go by, it has also run if one of its `spellings` has. */
    restore?: { key: string; from: string; to?: string; spellings?: string[] };
    recover?: string;
    /** The keys of the restores and recoveries that the status lists as done. */
    lineage: string[];
    /** The keys of recoveries that found a quorum, and so will never run. */
    spent?: string[];
    /** Adopted members may be voters, and a destroy must leave them a cluster. */
    hasAdopted?: boolean;
    retireAdopted?: boolean;
    /** Who runs this. A run that finishes stamps it in etcd. */
    owner: string;
    /** The status has a cluster id, or the spec adopts or reclaims a cluster. */
    founded: boolean;
    /** The credentials that the status lists as deleted. Tickets may list more. */
    revoked?: Revocation[];
    /** Credentials that were about to be deleted at the last run. They count as revoked if no ticket is left to tell. */
    presumedRevoked?: Revocation[];
    /** The passwords to set, as `revoked` would list them. */
    passwords?: Revocation[];
    /** Set for a stack that has reclaimed the cluster, or is to. */
    claimant?: string;
    /** The epoch in the status. */
    epoch?: string[];
    /** The ids of the nodes that a reclaim has found, and that the user has not replaced by name. */
    formerNodes?: string[];
    /** The ids of the members that an operator's command is about, and when a maintenance is to expire. */
    operation?: { nodes: string[]; until?: string };
    keeping?: Keeping;
    intent: Intent;
}

export interface Repair {
    kind: RepairKind;
    node: string;
}

/** What a keeper may do. */
export interface Keeping {
    /** The stored spec that the rest of `Desired` was made from. */
    spec?: SpecMark;
    /** Of the keeper's own CAs. */
    fingerprints: string[];
    duties: KeeperDuty[];
    /** For how long a member's host must have been gone before it is moved. Undefined if none is ever moved. */
    moveAfterMs?: number;
    isPaused?: boolean;
    /** The repairs that have failed, and are not to be tried now. */
    backingOff: Repair[];
}

export type OperatorIntent = "restart" | "each" | "begin-maintenance" | "end-maintenance";

/**
 * What a run is for. It is never inferred from the other fields.
 * - `revoke` tells the members of deleted credentials, and `cut-off` also closes their connections. Neither changes anything else.
 * - `proxies` tends the proxies of one Proxy, and leaves the members alone.
 * - `keep` heals towards the stored spec, and changes nothing that it asks for.
 * - An operator's intents stop and start members on the tickets that they have.
 */
export type Intent = "converge" | "destroy" | "revoke" | "cut-off" | "proxies" | "keep" | OperatorIntent;

/**
 * Slots 0 to 2 take three zones, and so do slots 3 to 5. A shrink removes the last slots, so those that stay are
 * spread whatever the order in which they were placed.
 */
export const SLOTS_IN_ROUND = 3;
