import type { MemberStatus } from "../client/admin";
import { type MetricsPort, readMetrics, totalOf, fetchPage } from "./port";

/** What a member's metrics port reports while its client port is still closed. */
export interface SnapshotProgress {
    receiving: boolean;
    /** Since this process started, it has received a raft snapshot and is reading from it. */
    applied: boolean;
}

export async function readSnapshotProgress(port: MetricsPort): Promise<SnapshotProgress> {
    const { body } = await fetchPage(port, "/metrics");
    const total = (name: string): number => totalOf(body, name);
    const receiving =
        total("etcd_network_snapshot_receive_inflights_total") + total("etcd_server_snapshot_apply_in_progress_total") >
        0;
    const received = !receiving && total("etcd_network_snapshot_receive_success") > 0;
    return { receiving, applied: received && (await fetchPage(port, "/readyz?exclude=non_learner")).ok };
}

/** What a learner would answer to a Status call. It lets nobody log in by password, so with auth on only this tells. */
export async function readLearnerStatus(port: MetricsPort): Promise<MemberStatus> {
    const metrics = await readMetrics(port);
    const labelOf = (name: string): string => new RegExp(`^etcd_\\w+\\{${name}="([^"]+)`, "m").exec(metrics)?.[1] ?? "";
    const total = (name: string): number => totalOf(metrics, `etcd_${name}`);
    return {
        // Its metrics name neither its cluster nor its leader. Its own id is random, and so proves the cluster.
        clusterId: "",
        leaderId: total("server_has_leader") > 0 ? "unknown" : undefined,
        memberId: labelOf("server_id"),
        version: labelOf("server_version"),
        isLearner: true,
        raftIndex: BigInt(total("server_proposals_committed_total")),
        appliedIndex: BigInt(total("server_proposals_applied_total")),
        revision: BigInt(total("debugging_mvcc_current_revision")),
        size: total("mvcc_db_total_size_in_bytes"),
        sizeInUse: total("mvcc_db_total_size_in_use_in_bytes"),
        quota: total("server_quota_backend_bytes") || undefined,
        alarms: [],
    };
}
