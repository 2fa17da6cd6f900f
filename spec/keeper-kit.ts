import { digestOf } from "../base/json";
import type { Json, NodeSpec } from "./node-spec";
import type { Backup } from "./parts/backup";
import type { KeeperDuty } from "./parts/keeper";
import type { Identity } from "./spec";
import type { Status } from "./status";
import type { StoredSpec } from "./stored-spec";

/** What the user asks of a keeper. */
export interface KeeperOptions {
    name: string;
    duties: KeeperDuty[];
    moveAfterMs?: number;
    isPaused?: boolean;
    /** For its process, where the AWS SDK looks for a login. */
    env?: Record<string, string>;
    /** Where it serves its metrics and its health check. */
    metrics?: { host?: string; port: number };
    /** A digest of its kit and its program, by which a run knows the keeper that it has installed. */
    revision?: string;
}

/** All that a keeper is given. It is a secret. It is always installed together with the program that reads it. */
export interface KeeperKit extends KeeperOptions {
    /** Without the keys that its duties do not need. */
    identity: Identity;
    credentials?: Record<string, Json>;
    /** Set if it keeps the cluster's schedule. */
    backup?: Backup;
    /** It never acts on another cluster. */
    status: Pick<Status, "clusterId" | "lineage" | "epoch">;
    /**
     * The nodes and the spec at install time. The keeper uses them to find etcd, which has the current ones, and falls
     * back on them during a CORRUPT alarm.
     */
    nodes: NodeSpec[];
    spec: StoredSpec;
}

/**
 * A digest of the keeper's backup settings, put in its snapshots' names. If no snapshot has it, the keeper takes one at
 * once, to test the new settings.
 */
export const markOf = ({ name, backup, env }: KeeperKit): string => digestOf({ name, backup, env }).slice(0, 6);
