import { get } from "node:http";
import { get as getSecurely, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { hostOf } from "../../base/addresses";
import { messageOf } from "../../base/errors";
import { loginOf, type Pki } from "../pki/pki";

/** A member's or a proxy's metrics port. `dialMs` is the extra time that a new connection to it may take. */
export interface MetricsPort {
    address: string;
    dialMs?: number;
}

/** Answers for as long as the process runs. Plain `/livez` also reads a key, which waits for a defragmentation to end. */
export const ALIVE_PATH = "/livez?exclude=serializable_read";

const DEADLINE_MS = 1000;
/** The quota is read only once, and perhaps over a slow link. */
const QUOTA_MS = 10_000;
/** A proxy's health check may take 1 s for its read and 3 s for its watch. */
const PROXY_HEALTH_MS = 5000;

export async function readMetrics(port: MetricsPort): Promise<string> {
    const { ok, body } = await fetchPage(port, "/metrics");
    if (!ok || !body.includes("etcd_server_has_leader")) throw new Error("its metrics port does not answer as etcd's");
    return body;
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
export function totalOf(metrics: string, name: string, labels = ".*"): number {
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

export function fetchPage({ address, dialMs = 0 }: MetricsPort, path: string, deadlineMs = DEADLINE_MS): Promise<Page> {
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
