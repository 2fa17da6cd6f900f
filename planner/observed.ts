import type { Revocation } from "../spec/status";
import type { StoredSpec } from "../spec/stored-spec";

/** What tells one stored spec from another. */
export type SpecMark = Pick<StoredSpec, "generation" | "hasEnded" | "isTombstone" | "fingerprints">;

export interface Maintenance {
    /** In ISO 8601. */
    until: string;
    /** Who began it. */
    by?: string;
}

/** What a node's configuration file says about the node. A parked node has none. */
export interface Ticket {
    /** A sealed ticket cannot start etcd on an empty disk. A seeded one is for data that is not in place yet. */
    kind: "founding" | "joining" | "seeded" | "sealed";
    /** The keys of the restores and recoveries that led to its cluster. */
    lineage?: string[];
    /** The keys of recoveries that found a quorum. They are kept here too, since a failed run returns no new status. */
    spent?: string[];
    /** The stacks that have reclaimed the cluster. */
    epoch?: string[];
    /** The node is being stopped for a new cluster on `seed`, with the data of `source` or of a snapshot. */
    yieldsTo?: { seed: string; source?: string };
    /** The member it was issued for. A founder's has none, since etcd picks that id at the first start. */
    memberId?: string;
    version: string;
    settings: string;
    /** The ticket that this one replaced, to roll back to. The node may never have served on any other. */
    previous?: { version: string; settings: string };
    /** Someone else has changed the configuration since it was issued. Only a new ticket clears this. */
    edited?: boolean;
    /** The CAs that its process was started with, by name. */
    trusts: string[];
    /** The CA of its certificates, and a digest of what else went into them. Undefined without TLS. */
    signer?: string;
    leaves?: string;
    /** Clients have been told how to reach the cluster, so it may hold someone's data. */
    handedOver: boolean;
    revoked?: Revocation[];
    /** How many of `revoked` the process has been restarted for, which closed their connections. */
    closed?: number;
    /** A run has removed a member while etcd could not store its spec. The next run that finishes clears this. */
    isAheadOfSpec?: boolean;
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
    /** Infinity for an adopted member, whose quota is unknown. */
    quota: number;
}

/** How a call to a member's client port failed. */
export interface Fault {
    /** With `certificate` we could not verify the member. With `tls` the handshake failed in another way. */
    kind: "login" | "certificate" | "tls" | "timeout" | "connection" | "bug" | "other";
    /** The URL that was dialled. */
    url?: string;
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
    /** Why etcd does not run. `lasting` if starting it again at once would end the same way. */
    problem?: { reason: string; lasting: boolean };
    /** What the platform is waiting for before it can run etcd, such as a host. The node counts as running. */
    placing?: string;
    location?: { host?: string; zone?: string };
    /** The platform has a change for the node that takes a restart. */
    outdated?: boolean;
    /** A start would bring a change that the platform has, and the spec lacks. */
    hasUntriedTemplate?: boolean;
    /** How the node differs from what its driver installed. The driver can undo that without a restart. */
    drift?: string[];
    /** What is wrong with the files of the CAs that it trusts. etcd reads them only at start. */
    damagedTrust?: string;
    /** The node has our ticket and answers as this other cluster, as after a restore by hand. */
    otherClusterId?: string;
    /** Whether the cluster's stable endpoint sends traffic to the node. Undefined if there is no such endpoint. */
    inService?: boolean;
    /** Whether the node has been put behind that endpoint. Undefined where the platform does that by itself. */
    listed?: boolean;
    /** The ticket and the spec give the node different names: the user has asked for this member to be replaced. */
    renamed?: boolean;
    /**
     * Its data is not where the spec asks for it. Unlike `renamed`, this does not mean that the user has declared the
     * member dead.
     */
    misplaced?: boolean;
}

/**
 * Nothing is known of its process, its data or its ticket, so no rule stops it or writes to it.
 * - `unreachable`: it did not answer.
 * - `refused`: it answered, and turned our login away, holds a ticket that this release cannot read, or met a bug.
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
    /** Something else built this member and runs it. */
    adopted?: boolean;
    /** The user lists its machine, so a replacement of the node lands on the same machine. */
    isOnListedMachine?: boolean;
    clientUrl?: string;
    /** Where a person finds its whole log. */
    logLocation?: string;
    /** The node is in our records in etcd. */
    recorded: boolean;
    /** Undefined once it has expired. */
    maintenance?: Maintenance;
    /** Its host has been gone for `moveAfterMs`. Asked only by a keeper that moves members. */
    isStranded?: boolean;
    health: Health;
    /** Why a running node was not seen to serve. */
    fault?: Fault;
    /** The node leads, or hears from a leader. Asked only when no quorum was seen, on a port that needs no login. */
    hasLeader?: boolean;
    /** The node says that it is a learner, or does not know yet. Asked together with `hasLeader`. */
    mayBeLearner?: boolean;
    /** The version that answered. */
    version?: string;
    /** The minor that its data is written for, which follows the cluster's version. 3.5 does not tell. */
    storageMinor?: number;
    database?: Database;
    /** A hash of its keys, at a revision that all voters have. Undefined if the voters could not be compared. */
    hash?: string;
    /** How its member list differs from the leader's. */
    disagrees?: string;
    /** `due` in the last third of their life. `lapsed` once they have expired together with their CA. */
    certificates?: { state: "due" | "expired" | "lapsed"; until: string } | { state: "unusable"; reason: string };
    /** The last raft entry that it has applied. Looked for in a learner, and when there is no quorum. */
    appliedIndex?: number;
    /** Set on a learner that is receiving a raft snapshot. */
    receiving?: boolean;
    /** How far a learner has caught up, in words for the user. */
    progress?: string;
    /** Set on a proxy: why it is not ready, what a restart would change, and whether its next start would look for members that have left. */
    proxy?: { fault?: string; changes: string[]; needsNewTicket?: boolean };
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
    /** The member has been started at least once. */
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
    /** With `login: "password"` and auth on: the package's user or `client` lacks its rights or its present password. */
    hasStalePasswords?: boolean;
    /** The voters' hashes can be compared only after a write. */
    awaitsWrite?: boolean;
    /** The user that the cluster's `clientCert` logs in as. A missing one has "no rights". */
    clientUser?: "all rights" | "no rights" | "someone else's";
}

export interface Observed {
    /** The wanted nodes, and every other one that is known. */
    nodes: ObservedNode[];
    quorum?: Quorum;
    /** The owner that the last finished run stamped in etcd. */
    owner?: string;
    /** The stacks that have reclaimed the cluster, as etcd has them. */
    epoch?: string[];
    spec?: SpecMark;
    /** An operator has paused the keepers. */
    isPaused?: boolean;
    /** The name of a proxy that has not been seen to serve from a voter that stays. */
    laggingProxy?: string;
    /** Whether the cluster holds any key but ours. Asked in a destroy, and undefined if that cannot be told. */
    holdsKeys?: boolean;
    /** How far our clock is ahead of the members', if that is enough to spoil a certificate. */
    skewSeconds?: number;
    /** Why the outside signer gives no certificate now. */
    signerFault?: string;
}
