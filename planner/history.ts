// What this run has tried. An observation cannot tell a node that is stopped from one that cannot start.
import type { Step } from "./decisions";

/** A joiner's first start can fail because the peer that it asks has not applied the add yet. */
export const STARTS_PER_NODE = 3;

export interface Failure {
    during: "join" | "service";
    reason: string;
}

export interface NodeHistory {
    /** Set while this run has started the node and has not seen it ready since. */
    starts?: {
        /** The step that last started it, and how that step failed, if it did. */
        step: Step;
        error?: string;
        count: number;
        during: Failure["during"];
        /** That start used the node's old ticket, so a start on the desired settings is still to be tried. */
        isProvisional: boolean;
    };
    /** This run has given up on the node. */
    failure?: Failure;
    /** The change that this run has rolled back, and why. */
    rolledBack?: { version: string; settings: string; reason: string };
    /** A rollback failed halfway, so it is tried again until the earlier ticket is seen on the node. */
    isRollingBack?: boolean;
    /** The steps that have succeeded on the node since it got the data that it holds. */
    done?: Step["kind"][];
    /** Whether it served when an operator's command first stopped it. */
    wasServing?: boolean;
    /** Set once the operator's own command has been run for it, with the error if that failed. */
    command?: { error?: string };
}

export interface History {
    /** By id. */
    nodes: Partial<Record<string, NodeHistory>>;
    /** This run has stopped waiting for a quorum or, in a destroy, for members to leave in order. */
    overdue?: boolean;
    /** The cluster's data is in a snapshot that this run has taken or restored. */
    backedUp?: boolean;
    /** This run has put a snapshot into the store. */
    storeIsProven?: boolean;
    /** Leaving an adopted cluster has failed halfway, so our users may outlive our keys there. */
    isDisowning?: boolean;
    /** The operator has asked that no further member get its turn. */
    isWindingDown?: boolean;
}

export function withNode(history: History, id: string, change: NodeHistory): History {
    return { ...history, nodes: { ...history.nodes, [id]: { ...history.nodes[id], ...change } } };
}

/** Forgets that the node failed to serve. A failed join is not forgotten, so that a join is tried only so often. */
export function withFreshChance(history: History, id: string): History {
    const { starts, failure } = history.nodes[id] ?? {};
    return withNode(history, id, {
        starts: starts?.during === "join" ? starts : undefined,
        failure: failure?.during === "join" ? failure : undefined,
    });
}

/** The node starts anew, so the wait for a quorum does too. */
export function withFreshStart(history: History, id: string): History {
    return { ...withFreshChance(history, id), overdue: false };
}
