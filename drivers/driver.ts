import type { NodeLayout } from "../etcd/config/config";
import type { Json, NodeLocation, NodeSpec } from "../spec/node-spec";

export interface NodeState {
    running: boolean;
    /** Whether it has a write-ahead log. Report false only when you have looked; when you cannot look, throw. */
    hasData: boolean;
    /** The text last passed to `writeTicket`. */
    ticket: string | undefined;
    /** Why etcd is not running, if the platform knows. */
    problem?: Problem;
    /**
     * The platform is still finding etcd a host, a volume or its image, and has been for `forMs`. Report `running` too.
     * The run then waits for up to `timeouts.place`, before its other timeouts begin.
     */
    placing?: { reason: string; forMs: number };
    /** Where it runs, for a platform that cannot declare that. */
    location?: NodeLocation;
    /** The running process differs from what its spec asks for, and a restart would bring it up to date. */
    outdated?: boolean;
    /** The platform holds a newer template than the spec's, as after a run that failed, and a start would take it up. */
    hasUntriedTemplate?: boolean;
    /** Its data is not where its spec asks for it. The member then leaves and joins again, and `park` changes the place. */
    misplaced?: boolean;
    /** Identifies what it runs on besides its ticket, such as a pod template. A rollback passes it to `writeTicket`. */
    template?: string;
    /** Whether the site's `endpoint` sends it traffic. Leave it out if there is none. */
    inService?: boolean;
    /** Whether it has been put behind that endpoint. Only for a driver that has `list`. */
    listed?: boolean;
    /** The text last passed to `swapClaim`. */
    claim?: string;
    /** The path of its database, if it has one but no write-ahead log. Ignore the blank one that a failed start leaves. */
    remains?: string;
    /** The data folders that were set aside on it, each with the time of the move in milliseconds since 1970. */
    setAside?: { name: string; at: number }[];
    /** The text of each `.crt` and `.pem` file in `layout.tlsDir`, by name. Without it, their drift goes unnoticed. */
    tls?: Record<string, string>;
    /** The content of `revoked.crl` in base64, or null if that file is missing. */
    revocations?: string | null;
    /** How the node differs from what the driver installed, such as "its unit is disabled". `repair` undoes each. */
    drift?: string[];
}

/** A voter that a joining node must be able to talk to. */
export interface Peer {
    name: string;
    peerUrl: string;
    /** Its driver's `dial`. */
    dial?: (url: string) => Promise<void>;
}

export interface Problem {
    reason: string;
    /** An immediate restart would fail in the same way. */
    lasting: boolean;
}

export interface NodeEvent {
    /** In UpperCamelCase. */
    reason: string;
    message: string;
    isWarning: boolean;
}

export interface LogRequest {
    lines: number;
    follow: boolean;
    onText: (text: string) => void;
}

export interface MachineCommand {
    /** A line for `sh`. It gets the member's name in `ETCD_MEMBER`. */
    line: string;
    /** For the command and any reboot together. */
    deadlineMs: number;
    onText: (text: string) => void;
}

export interface TicketFiles {
    /** etcd's configuration file. */
    config: string;
    /** For a proxy, which reads no configuration file: the flags of its next start, by name. */
    flags?: Record<string, string>;
    /** The release that the next start runs. */
    version: string;
    /** New contents for files in `layout.tlsDir`, by name. They hold private keys. */
    tls?: Record<string, string>;
    /** New contents for `revoked.crl` in `layout.tlsDir`, as binary DER. Only for a driver that `takesRevocations`. */
    revocations?: Uint8Array;
    /**
     * The ticket that the node must have, or null for none. If it has neither that nor `config`, nothing is written and
     * the call throws. The check and the write are one atomic step. Default: no check.
     */
    replaces?: string | null;
    /** The ticket is built from the current program, rather than amended from the last one. A start follows. */
    isNew?: boolean;
    /** Set in a rollback. Until the next new ticket, the node must run on this earlier `template`. */
    template?: string;
}

/**
 * How to work on one node. Any call may be cut short by a kill and made again, so each must be safe to repeat, and
 * must end in bounded time. A node that cannot be reached throws.
 */
export interface Driver {
    /** `inspect` and `park` may change this, so it is read after them. */
    readonly layout: NodeLayout;
    /** The shortest pause between two inspections while a run waits. */
    readonly pollMs?: number;
    /** How much longer than a direct one a new connection to the address from `reach` may take. */
    readonly dialMs?: number;
    /** Where its etcd releases come from. A restore takes etcdutl from there. */
    readonly mirror?: string;
    /** Where a person finds etcd's whole log: a path, or a command to run. */
    readonly logLocation?: string;
    /** Whether `writeTicket` writes `revocations`. */
    readonly takesRevocations?: boolean;
    /** Gets a parked or running node ready to run this release, without starting or disturbing etcd. Returns warnings. */
    prepare(version: string): Promise<string[]>;
    /** Just before a parked node's turn, throws `Unfit` for what would break its join. Returns warnings. */
    preflight?(version: string, peers: Peer[]): Promise<string[]>;
    /** Opens a connection from the node to that URL's port, and closes it. Throws `Unfit` if there is no route. */
    dial?(url: string): Promise<void>;
    inspect(): Promise<NodeState>;
    /** The `ticket` of `inspect`, for a driver that can read it even where `inspect` throws. */
    readTicket?(): Promise<string | undefined>;
    /** Replaces each file whole, the configuration last. */
    writeTicket(files: TicketFiles): Promise<void>;
    /**
     * Atomically changes the node's claim, a text of 1 to 150 bytes, from `expected` to `next`. Undefined is no claim.
     * Returns whether the claim is now `next`. Runs keep each other out with it when etcd cannot hold their lock, so it
     * must work on a full data disk, and must neither wait for another call nor disturb etcd.
     */
    swapClaim?(expected: string | undefined, next: string | undefined): Promise<boolean>;
    /** Undoes the `drift` without disturbing etcd. If the running process is affected, the node is then `outdated`. */
    repair?(version: string): Promise<void>;
    /** Starts etcd on its ticket, unless it runs. Does not wait for it to serve. */
    start(version: string): Promise<void>;
    /** Returns once etcd has ended. */
    stop(): Promise<void>;
    /** Parks the node again: stops etcd, sets its data aside, and then removes its ticket. */
    park(): Promise<void>;
    /**
     * Stops etcd and removes all that the driver put on the node. `ticket` is the one that the caller found there, or
     * null for none. Where clusters can share a node's place, throw and change nothing if it now has another.
     */
    erase(ticket?: string | null): Promise<void>;
    /** For a driver whose `erase` deletes the log: copies it to the node that has taken this one's place. Returns its new location. */
    keepLog?(successor: NodeSpec): Promise<string | undefined>;
    /** Copies a data folder from this machine to a place beside the node's own data, without disturbing etcd. It may move the folder. */
    plant?(folder: string, version: string): Promise<void>;
    /** With etcd stopped: if a folder is planted, sets the node's data aside and puts that in its place. */
    activate?(): Promise<void>;
    /**
     * With etcd stopped: returns a path on this machine to the node's `member/snap/db`. It may copy that to `scratch`.
     * If a reboot has undone this driver's `stop`, stop etcd again. Without that `stop`, leave etcd alone.
     */
    fetchDatabase?(scratch: string): Promise<string>;
    /** Deletes one of the folders that `inspect` lists as `setAside`. */
    prune?(name: string): Promise<void>;
    /** Puts the node behind the site's `endpoint`, or takes it out. */
    list?(listed: boolean): Promise<void>;
    /** Tells a platform that guards the quorum how many voters there are, or are about to be. */
    expectVoters?(count: number): Promise<void>;
    /** @internal For a parked node whose turn is coming: begins to find it a host and a volume. Does not wait for them. */
    reserve?(): Promise<void>;
    /** @internal Frees the host, unless the node has started since `reserve`. */
    cancelReservation?(): Promise<void>;
    /** @internal For how long the node's host has been gone. Undefined if it has not. */
    strandedForMs?(): Promise<number | undefined>;
    /** @internal For a node that is no member: gives up its host and its volume, so that its next start is elsewhere. */
    abandon?(): Promise<void>;
    /** @internal Tells the platform's users what a keeper does. */
    postEvent?(event: NodeEvent): Promise<void>;
    /** The end of etcd's log. */
    readLog(): Promise<string>;
    /** Passes on the last `lines` of etcd's log. With `follow` it then passes on new lines, for as long as it can. */
    streamLog?(request: LogRequest): Promise<void>;
    /**
     * Runs an operator's command on the node's machine, once. Returns when it has succeeded, and the machine is up with
     * no reboot to come. Unlike other calls, it is never repeated.
     */
    execute?(command: MachineCommand): Promise<void>;
    /** Why its machine may go down soon, such as a reboot that is scheduled or an earlier `execute` that still runs. */
    whyBusy?(): Promise<string | undefined>;
    /** Gives the node its own copy of anything that it uses from the package's cache. */
    detach?(): Promise<void>;
    /** A `host:port` at which this process reaches that listener: the real one, or a tunnel's. */
    reach(listener: "client" | "metrics"): Promise<string>;
    /** For a tunnel: the error that kept the last connection to the client listener from getting to the node, if any. */
    whyUnreached?(): unknown;
    /** Closes connections and tunnels. */
    close(): void;
}

/** What drivers log in with, by name. It is kept in the stack's state alone, as a secret. */
export type Credentials = Record<string, Json>;

export type DriverFactory = (node: NodeSpec, credentials: Json | undefined) => Driver | Promise<Driver>;
