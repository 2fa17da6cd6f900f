import { Connections } from "../drivers/connections";
import type { Credentials, MachineCommand } from "../drivers/driver";
import type { Step } from "../planner/decisions";
import type { Keeping } from "../planner/desired";
import type { View } from "../planner/view";
import { Leaves } from "./act/leaves";

export interface RunEvent {
    /** A `status` line replaces the last one. The others stay in the run's output. */
    level: "status" | "info" | "warning";
    message: string;
}

export interface Operation {
    /** The ids of the members that it is about. */
    nodes: string[];
    /** When a maintenance is to expire, in ISO 8601, and who begins it. */
    until?: string;
    by?: string;
    /** What `each` runs. */
    command?: MachineCommand;
    /** Once this is aborted, the member whose turn it is comes back, and no other gets a turn. */
    windDown?: AbortSignal;
}

/** What a front end lends to a call of the reconciler. */
export interface Context {
    /** The caller closes these connections. */
    connections: Connections;
    /** What the nodes' drivers log in with. */
    credentials?: Credentials;
    /** By the proxy's id. The caller may add entries while the run goes on. */
    proxyCredentials?: ReadonlyMap<string, Credentials | undefined>;
    /** The names of the nodes that the user has declared gone for good. */
    forceDeleted?: readonly string[];
    /** The user has asked to go on without the snapshots that a run would take. */
    skipBackup?: boolean;
    /** Certificates that were made ahead of a join. */
    leaves?: Leaves;
    /** By location. A preview and the run after it must agree on a snapshot's digest, which can take a download. */
    snapshotDigests?: Map<string, Promise<string | Error>>;
    /** Turns a driver's error into text, so that the front end can add the command that cures it. Default: its message. */
    explain?: (error: unknown) => string;
    /** For an operator's intent. */
    operation?: Operation;
    /** For the intent `keep`. */
    keeping?: Keeping;
    /** Called under the lock, before each try of a step. */
    beforeStep?: (step: Step, view: View) => Promise<void>;
    /** Ends the run between any two actions, as a kill would. */
    signal?: AbortSignal;
    /** Ends the run once no member is half-way through a change. */
    cancel?: AbortSignal;
    onEvent?: (event: RunEvent) => void;
}

export function speaker({ onEvent }: Context, level: RunEvent["level"]): (message: string) => void {
    return (message) => onEvent?.({ level, message });
}
