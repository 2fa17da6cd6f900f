import { setTimeout as sleep } from "node:timers/promises";
import { type MetricsPort, readMetrics, totalOf } from "./port";

const STEADY_QUARTERS = 3;

export interface RaftState {
    /** Undefined until the member has begun to apply its log. */
    appliedIndex?: number;
    /** It leads, or has just heard from its leader. */
    hasLeader: boolean;
    mayBeLearner: boolean;
}

/** Needs no login and no quorum. May take up to three times `electionMs`, the member's election timeout. */
export async function readRaftState(port: MetricsPort, electionMs: number): Promise<RaftState> {
    const metrics = await readMetrics(port);
    const appliedIndex = totalOf(metrics, "etcd_server_proposals_applied_total") || undefined;
    // A joiner that is waiting for its snapshot does not yet know whether it is a learner.
    const mayBeLearner = appliedIndex === undefined || totalOf(metrics, "etcd_server_is_learner") > 0;
    return { appliedIndex, mayBeLearner, hasLeader: await hasLivingLeader(port, metrics, electionMs) };
}

/**
 * A learner never starts an election, so it reports a dead leader for ever. Only heartbeats prove a live leader.
 * An election timeout has at least five heartbeats but only one vote request, so we require a message in each quarter.
 */
async function hasLivingLeader(port: MetricsPort, first: string, electionMs: number): Promise<boolean> {
    // Long enough for a new leader to be elected and heard.
    const deadline = performance.now() + 3 * electionMs;
    let metrics = first;
    let heardInARow = 0;
    while (totalOf(metrics, "etcd_server_has_leader") > 0) {
        if (totalOf(metrics, "etcd_server_is_leader") > 0 || heardInARow === STEADY_QUARTERS) return true;
        if (heardInARow === 0 && performance.now() > deadline) break;
        const before = raftBytesOf(metrics);
        await sleep(electionMs / 4);
        metrics = await readMetrics(port);
        heardInARow = raftBytesOf(metrics) > before ? heardInARow + 1 : 0;
    }
    return false;
}

/** Bytes received from peers. Messages from "0" only keep a link open, so they are left out. */
function raftBytesOf(metrics: string): number {
    return totalOf(metrics, "etcd_network_peer_received_bytes_total", '(?!From="0").*');
}
