import type { OpenArguments } from "../spec/arguments";
import type { Revocation } from "../spec/status";

/** What the spec and the status ask of this run. The arguments that need no translation come as they are. */
export interface Desired extends Omit<OpenArguments, "authorities" | "leaves"> {
    /** Ids of the nodes that should be the voters, in the order in which they join. */
    nodes: string[];
    version: string;
    /** A digest of the settings: the planner only compares it. */
    settings: string;
    /** The database's limit under those settings, in bytes. */
    quota: number;
    /** Names of the CAs to trust. The first signs. Empty without TLS. */
    authorities: string[];
    /** A digest of what else goes into a member's certificates. */
    leaves: string;
    /** Snapshots are to be taken before what cannot be taken back. */
    backup?: boolean;
    /** The store is new, and has yet to be given a snapshot. */
    firstBackup?: boolean;
    /** What a destroy with no `backup` does about users' keys. Undefined if the user has chosen to lose them. */
    ifKeysAtEnd?: "save" | "refuse";
    /** A request runs once, by its `key`. With no status to go by, it has also run if one of its `spellings` has. */
    restore?: { key: string; from: string; spellings?: string[] };
    recover?: string;
    /** The keys of the requests that the stack's state has seen carried out. */
    lineage: string[];
    /** The keys of recoveries that found a quorum, and so will never run. */
    spent?: string[];
    /** Adopted members may be voters, and a destroy must leave them a cluster. */
    hasAdopted?: boolean;
    retireAdopted?: boolean;
    /** The id of the Membership resource that runs this. */
    owner: string;
    /** The stack's state has a cluster id. */
    founded: boolean;
    /** The credentials that the stack knows to be deleted. Tickets may know more. */
    revoked?: Revocation[];
    /** Those that had left the program at the last run. They count as revoked if no ticket is left to tell. */
    presumedRevoked?: Revocation[];
    intent: Intent;
}

/**
 * What a run is for. It is never inferred from the other fields.
 * - `revoke` tells the members of deleted credentials, and `cut-off` also closes their connections. Neither changes anything else.
 * - `proxies` tends the proxies of one Proxy, and leaves the members alone.
 */
export type Intent = "converge" | "destroy" | "revoke" | "cut-off" | "proxies";

/** What a node's configuration file says about the node. A parked node has none. */
export interface Ticket {
    /** Only a sealed ticket is of no use without the node's data. A seeded one is for data that is not in place yet. */
    kind: "founding" | "joining" | "seeded" | "sealed";
    /** The keys of the restores and recoveries that led to its cluster. */
    lineage?: string[];
    /** The keys of recoveries that found a quorum. A run that fails stores nothing in the stack's state. */
    spent?: string[];
    /** It is being stopped for a new cluster on `seed`, with the data of `source` or of a snapshot. */
    yieldsTo?: { seed: string; source?: string };
    /** The member it was issued for. A founder's has none, since etcd picks that id at the first start. */
    memberId?: string;
    version: string;
    settings: string;
    /** What it replaced, which may be all that the node has ever served on. */
    previous?: { version: string; settings: string };
    /** The CAs that its process was started with, by name. */
    trusts: string[];
    /** The CA of its certificates, and a digest of what else went into them. Undefined without TLS. */
    signer?: string;
    leaves?: string;
    /** The cluster's outputs have been given out, so it may hold someone's data. */
    handedOver: boolean;
    revoked?: Revocation[];
    /** How many of those its process has been restarted for. */
    closed?: number;
    /** Why the node may be deleted. */
    released?: "removed" | "ended";
}

/**
 * - `silent`: it does not answer, or is a voter that serves no linearizable read.
 * - `stalled`: a learner that has applied a raft snapshot, and keeps its client port shut until it is restarted.
 * - `behind`: a learner that answers, and has not caught up.
 * - `ready`: a voter that serves a linearizable read, or a learner that has caught up.
 */
export type Health = "silent" | "stalled" | "behind" | "ready";

/** In bytes. */
export interface Database {
    size: number;
    inUse: number;
    /** Infinity for an adopted member, whose own is unknown. */
    quota: number;
}

/** How a call to a member's client port failed. */
export interface Fault {
    /** With `certificate` we could not verify the member. With `tls` the handshake failed in another way. */
    kind: "login" | "certificate" | "tls" | "timeout" | "connection" | "bug" | "other";
    evidence: string;
}

/** What a node's driver found on it. */
export interface Seen {
    inspection: "seen";
    running: boolean;
    hasData: boolean;
    /** Where its data is, or was. */
    dataDir?: string;
    /** The path of a database file that is left although its write-ahead log is gone. */
    remains?: string;
    ticket?: Ticket;
    /** Why it does not run. `lasting` if starting it again at once would end the same way. */
    problem?: { reason: string; lasting: boolean };
    /** Its platform has a change for it that takes a restart. */
    outdated?: boolean;
    /** Whether the cluster's stable endpoint sends it traffic. Undefined if there is none. */
    inService?: boolean;
    /** Whether it has been put behind that endpoint. Undefined where the platform does that by itself. */
    listed?: boolean;
    /** Its ticket has another name than the spec gives it: the user has asked for this member to be replaced. */
    renamed?: boolean;
}

/**
 * Nothing is known of its process, its data or its ticket, so no rule stops it or writes to it.
 * - `unreachable`: it did not answer.
 * - `refused`: it answered, and turned our login away or holds a ticket that this release cannot read.
 * - `foreign`: it belongs to another cluster.
 */
export interface Unseen extends Partial<Record<Exclude<keyof Seen, "inspection">, never>> {
    inspection: "unreachable" | "refused" | "foreign";
    evidence: string;
}

export type ObservedNode = (Seen | Unseen) & Answers;

/** What etcd says of a node, and what the node's own etcd answers. */
export interface Answers {
    id: string;
    name: string;
    /** Something else built it and runs it. */
    adopted?: boolean;
    /** It is listed under our key in etcd. */
    recorded: boolean;
    health: Health;
    /** Why it runs and was not seen to serve. */
    fault?: Fault;
    /** It leads, or hears from a leader. Looked for only when no quorum was seen, on a port that needs no login. */
    hasLeader?: boolean;
    /** It says that it is one, or does not know yet. Looked for with `hasLeader`. */
    mayBeLearner?: boolean;
    /** The version that answered. */
    version?: string;
    /** The minor that its data is written for, which follows the cluster's version. 3.5 does not tell. */
    storageMinor?: number;
    database?: Database;
    /** Of its keys, at a revision that all voters have. Undefined if they could not be compared. */
    hash?: string;
    /** How its member list differs from the leader's. */
    disagrees?: string;
    /** `due` in the last third of their life. `lapsed` once they have expired together with their CA. */
    certificates?: { state: "due" | "expired" | "lapsed"; until: string } | { state: "unusable"; reason: string };
    /** The last raft entry that it has applied. Looked for in a learner, and when there is no quorum. */
    appliedIndex?: number;
    /** A learner that a snapshot is flowing to. */
    receiving?: boolean;
    /** How far it has come, for people. */
    progress?: string;
    /** Set on a proxy: why it is not ready, what a restart would change, and whether its next start would look for members that have left. */
    proxy?: { fault?: string; changes: string[]; hasOldEndpoints?: boolean };
}

export interface Alarm {
    type: string;
    memberId: string;
}

export interface Member {
    id: string;
    peerUrl: string;
    /** Undefined if this cluster did not add it. */
    node?: string;
    isLearner: boolean;
    /** It has run at some time. */
    started: boolean;
}

/** What a linearizable read showed. */
export interface Quorum {
    members: Member[];
    leaderId?: string;
    alarms: Alarm[];
    /** The minor that a downgrade under way leads to. */
    downgradingTo?: number;
    auth?: boolean;
    /** Someone else has made a user with the name of the cluster's `clientCert`. Looked for while auth is to be turned on. */
    hasOtherClientUser?: boolean;
}

export interface Observed {
    /** The wanted nodes, and every other one that is known. */
    nodes: ObservedNode[];
    quorum?: Quorum;
    /** The stamp of the Membership that last finished. */
    owner?: string;
    /** The name of a proxy that has not been seen to serve from a voter that stays. */
    laggingProxy?: string;
    /** Whether it holds any key but ours. Looked for in a destroy, and undefined if that cannot be told. */
    holdsKeys?: boolean;
    /** How far our clock is ahead of the members', if that is enough to spoil a certificate. */
    skewSeconds?: number;
}
