import { get } from "node:http";
import { get as getSecurely, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { hostOf } from "../../base/addresses";
import { messageOf } from "../../base/errors";
import { loginOf, type Pki } from "../pki/pki";
import type { MemberStatus } from "./admin";

/** What a member's metrics port reports while its client port is still closed. */
export interface SnapshotProgress {
    receiving: boolean;
    /** Since this process started, it has received a raft snapshot and is reading from it. */
    applied: boolean;
}

export interface RaftState {
    /** Undefined until the member has begun to apply its log. */
    appliedIndex?: number;
    /** It leads, or has just heard from its leader. */
    hasLeader: boolean;
    mayBeLearner: boolean;
}

/** A member's or a proxy's metrics port. `dialMs` is the extra time that a new connection to it may take. */
export interface MetricsPort {
    address: string;
    dialMs?: number;
}

/** Answers for as long as the process runs. Plain `/livez` also reads a key, which waits for a defragmentation to end. */
export const ALIVE_PATH = "/livez?exclude=serializable_read";

const DEADLINE_MS = 1000;
const STEADY_QUARTERS = 3;
/** The quota is read only once, and perhaps over a slow link. */
const QUOTA_MS = 10_000;
/** A proxy's health check may take 1 s for its read and 3 s for its watch. */
const PROXY_HEALTH_MS = 5000;

export async function readSnapshotProgress(port: MetricsPort): Promise<SnapshotProgress> {
    const { body } = await fetchPage(port, "/metrics");
    const total = (name: string): number => totalOf(body, name);
    const receiving =
        total("etcd_network_snapshot_receive_inflights_total") + total("etcd_server_snapshot_apply_in_progress_total") >
        0;
    const received = !receiving && total("etcd_network_snapshot_receive_success") > 0;
    return { receiving, applied: received && (await fetchPage(port, "/readyz?exclude=non_learner")).ok };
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

export async function readMetrics(port: MetricsPort): Promise<string> {
    const { ok, body } = await fetchPage(port, "/metrics");
    if (!ok || !body.includes("etcd_server_has_leader")) throw new Error("its metrics port does not answer as etcd's");
    return body;
}

/** Bytes received from peers. Messages from "0" only keep a link open, so they are left out. */
function raftBytesOf(metrics: string): number {
    return totalOf(metrics, "etcd_network_peer_received_bytes_total", '(?!From="0").*');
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

/** Reads from the client port, since an adopted member may have no metrics port. `address` leads to that port. */
export async function readQuota(clientUrl: string, address: string, pki: Pki | undefined): Promise<number | undefined> {
    const tls = pki && {
        ...loginOf(pki),
        checkServerIdentity: (_sent: string, certificate: PeerCertificate) =>
            checkServerIdentity(hostOf(clientUrl), certificate),
    };
    const { body } = await fetchUrl(new URL(`${new URL(clientUrl).protocol}//${address}/metrics`), QUOTA_MS, tls);
    return totalOf(body, "etcd_server_quota_backend_bytes") || undefined;
}

/** The member's clock, in milliseconds since 1970 and to the second. Any reply carries it. */
export async function readClock(port: MetricsPort): Promise<number> {
    return Date.parse((await fetchPage(port, "/")).date ?? "");
}

/** A metric's sum over the series whose labels match a pattern. */
function totalOf(metrics: string, name: string, labels = ".*"): number {
    return [...metrics.matchAll(new RegExp(`^${name}(?:\\{${labels}\\})? (\\S+)$`, "gm"))].reduce(
        (sum, m) => sum + Number(m[1]),
        0,
    );
}

export function answersOnMetricsPort(port: MetricsPort): Promise<boolean> {
    return fetchPage(port, ALIVE_PATH).then(
        () => true,
        () => false,
    );
}

/** Undefined if the proxy serves a read and a watch at the address that it advertises. */
export function proxyHealthFault(port: MetricsPort): Promise<string | undefined> {
    return fetchPage(port, "/proxy/health", PROXY_HEALTH_MS).then(
        ({ ok, body }) => (ok ? undefined : (/"reason":"([^"]+)/.exec(body)?.[1] ?? body.trim())),
        messageOf,
    );
}

interface Page {
    ok: boolean;
    body: string;
    date?: string;
}

function fetchPage({ address, dialMs = 0 }: MetricsPort, path: string, deadlineMs = DEADLINE_MS): Promise<Page> {
    return fetchUrl(new URL(`http://${address}${path}`), deadlineMs + dialMs);
}

function fetchUrl(url: URL, deadlineMs: number, tls?: RequestOptions): Promise<Page> {
    return new Promise((resolve, reject) => {
        // A one-off agent: the global one may send loopback traffic to a proxy.
        const options = { ...tls, agent: false, signal: AbortSignal.timeout(deadlineMs) };
        (tls ? getSecurely : get)(url, options, (response) => {
            text(response).then((body) => {
                resolve({ ok: response.statusCode === 200, body, date: response.headers.date });
            }, reject);
        }).on("error", reject);
    });
}
