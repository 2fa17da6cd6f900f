import { get } from "node:http";
import { text } from "node:stream/consumers";
import { messageOf } from "./errors";

/** What a member's metrics port tells while its client port is still shut. */
export interface SnapshotProgress {
    receiving: boolean;
    /** Since this process started, it has received a raft snapshot and is reading from it. */
    applied: boolean;
}

const DEADLINE_MS = 1000;
/** Its read may take 1 s, and its watch 3 s. */
const PROXY_HEALTH_MS = 5000;

export async function readSnapshotProgress(address: string): Promise<SnapshotProgress> {
    const total = await readMetrics(address);
    const receiving =
        total("etcd_network_snapshot_receive_inflights_total") + total("etcd_server_snapshot_apply_in_progress_total") >
        0;
    const received = !receiving && total("etcd_network_snapshot_receive_success") > 0;
    return { receiving, applied: received && (await fetchPage(address, "/readyz?exclude=non_learner")).ok };
}

/** Undefined until it has begun to apply its log. */
export async function readAppliedIndex(address: string): Promise<number | undefined> {
    return (await readMetrics(address))("etcd_server_proposals_applied_total") || undefined;
}

/** Gives a metric's sum over all its labels. */
async function readMetrics(address: string): Promise<(name: string) => number> {
    const { body } = await fetchPage(address, "/metrics");
    return (name) =>
        [...body.matchAll(new RegExp(`^${name}(?:\\{.*\\})? (\\S+)$`, "gm"))].reduce((sum, m) => sum + Number(m[1]), 0);
}

export function answersOnMetricsPort(address: string): Promise<boolean> {
    return fetchPage(address, "/livez").then(
        () => true,
        () => false,
    );
}

/** Undefined if the proxy serves a read and a watch, through the address that it advertises. */
export function proxyHealthFault(address: string): Promise<string | undefined> {
    return fetchPage(address, "/proxy/health", PROXY_HEALTH_MS).then(
        ({ ok, body }) => (ok ? undefined : (/"reason":"([^"]+)/.exec(body)?.[1] ?? body.trim())),
        messageOf,
    );
}

function fetchPage(address: string, path: string, deadlineMs = DEADLINE_MS): Promise<{ ok: boolean; body: string }> {
    return new Promise((resolve, reject) => {
        // A one-off agent: the global one may send loopback traffic to a proxy.
        const options = { agent: false, signal: AbortSignal.timeout(deadlineMs) };
        get(`http://${address}${path}`, options, (response) => {
            text(response).then((body) => {
                resolve({ ok: response.statusCode === 200, body });
            }, reject);
        }).on("error", reject);
    });
}
