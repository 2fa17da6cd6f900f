// Calls on one API server. client-node logs in and forwards ports. Its generated clients are not used, because they
// open a connection for each call, have no deadline and hide the server's clock.
import { request as plainRequest, type IncomingMessage } from "node:http";
import { request as secureRequest, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeConfig } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { messageOf } from "../../../base/errors";
import { proxyFor } from "../../../base/http/proxy-choice";
import { withoutCredentials } from "../../../base/shown";
import { Refused, type Cure } from "../../errors";
import { select, type Login, type Selection } from "./kubeconfig";
import { Session, type Surroundings } from "./session";

const FIELD_MANAGER = "pulumi-etcd-cluster";
const CALL_DEADLINE_MS = 15_000;
/** As many as kubectl makes. */
const THROTTLED_TRIES = 10;

/** A call got no answer from the API server. */
export class NoRoute extends Error {}

/** The API server's own answer to a call that failed. */
function apiError(status: number, message: string, cures?: Cure[]): Error {
    return Object.assign(status === 401 || status === 403 ? new Refused(message, cures) : new Error(message), {
        status,
    });
}

export function hasStatus(error: unknown, status: number): boolean {
    return error instanceof Error && "status" in error && error.status === status;
}

export class Api {
    readonly selection: Selection;
    readonly closed: AbortSignal;
    /** How long the last call waited for its answer. */
    roundTripMs = 0;
    private readonly session: Session;
    private clockOffset = 0;

    constructor(login: Login, surroundings: Surroundings) {
        this.selection = select(login);
        this.closed = surroundings.closed;
        this.session = new Session(this.selection, surroundings);
    }

    /** The time on the server's clock, which its objects' timestamps use. */
    now(): number {
        return Date.now() + this.clockOffset;
    }

    /** Undefined if there is no such object. */
    async get<Value>(path: string): Promise<Value | undefined> {
        const body = await unlessMissing(this.call("GET", path));
        return body === undefined ? undefined : (JSON.parse(body) as Value);
    }

    async create<Value>(path: string, object: object): Promise<Value> {
        return JSON.parse(await this.call("POST", `${path}?fieldManager=${FIELD_MANAGER}`, object)) as Value;
    }

    /** An array is a JSON patch, and any other object a merge patch. Returns false if there is no such object. */
    async patch(path: string, change: object, manager = FIELD_MANAGER): Promise<boolean> {
        return (await unlessMissing(this.call("PATCH", `${path}?fieldManager=${manager}`, change))) !== undefined;
    }

    async delete(path: string, options: object = {}): Promise<void> {
        await unlessMissing(this.call("DELETE", path, options));
    }

    /** As kubectl does, waits for a server that throttles, and logs in again if its token is refused. */
    async call(method: string, path: string, body?: object): Promise<string> {
        let hasLoggedInAgain = false;
        for (let throttled = 0; ;) {
            const login = this.session.options();
            const response = await this.send(method, path, body, await login);
            const answer = await text(response).catch((error: unknown) => {
                throw new NoRoute(`${this.route()}: ${messageOf(error)}`);
            });
            const status = response.statusCode ?? 0;
            if (status < 300) return answer;
            if (status === 401) this.session.forget(login);
            if (status === 401 && !hasLoggedInAgain) hasLoggedInAgain = true;
            else if (isThrottled(response) && throttled++ < THROTTLED_TRIES)
                await sleep(retryAfterMs(response), undefined, { signal: this.closed });
            else throw this.refusal(status, answer);
        }
    }

    /** An answer that may go on for ever. Only its beginning has a deadline. */
    async stream(path: string): Promise<IncomingMessage> {
        const late = new AbortController();
        const timer = setTimeout(() => {
            late.abort();
        }, CALL_DEADLINE_MS);
        const signal = AbortSignal.any([late.signal, this.closed]);
        const response = await this.send("GET", path, undefined, await this.session.options(), signal).finally(() => {
            clearTimeout(timer);
        });
        const status = response.statusCode ?? 0;
        if (status >= 300) throw this.refusal(status, await text(response));
        return response.setTimeout(0);
    }

    /** Opens a WebSocket with client-node, on our login. If that fails, the error says why. */
    async upgrade<Link>(what: string, open: (config: KubeConfig) => Promise<Link>): Promise<Link> {
        const login = this.session.options();
        const options = { ...(await login), handshakeTimeout: CALL_DEADLINE_MS };
        const applyToHTTPSOptions = (target: object): void => void Object.assign(target, options);
        const config = Object.assign(Object.create(await this.session.config()) as KubeConfig, { applyToHTTPSOptions });
        return open(config).catch((event: unknown) => {
            const cause = messageOf((event as { error?: unknown }).error ?? event);
            const status = Number(/^Unexpected server response: (\d+)/.exec(cause)?.[1]);
            if (status === 401) this.session.forget(login);
            const detail = status ? `it answered HTTP ${status} in place of a WebSocket` : cause;
            throw apiError(status, `${what} through ${this.route()} failed: ${detail}`);
        });
    }

    private async send(
        method: string,
        path: string,
        body: object | undefined,
        login: RequestOptions,
        signal = AbortSignal.timeout(CALL_DEADLINE_MS),
    ): Promise<IncomingMessage> {
        const { server } = this.selection.cluster;
        const payload = body && Buffer.from(JSON.stringify(body));
        const patchType = Array.isArray(body) ? "json" : "merge";
        const type = method === "PATCH" ? `application/${patchType}-patch+json` : "application/json";
        const headers = {
            ...(login.headers as object),
            ...(payload && { "content-type": type, "content-length": payload.length }),
        };
        // The signal cannot end a request that still waits for a proxy's tunnel. The timeout can.
        const options = { ...login, method, headers, signal, timeout: CALL_DEADLINE_MS };
        const began = performance.now();
        const response = await new Promise<IncomingMessage>((resolve, reject) => {
            (server.startsWith("http:") ? plainRequest : secureRequest)(
                server.replace(/\/$/, "") + path,
                options,
                resolve,
            )
                .on("error", (error) => {
                    const cause = signal.aborted ? `no answer in ${CALL_DEADLINE_MS / 1000} s` : messageOf(error);
                    reject(new NoRoute(`${this.route()}: ${cause}`));
                })
                .end(payload);
        });
        this.roundTripMs = performance.now() - began;
        this.clockOffset = Date.parse(response.headers.date ?? "") - Date.now() || 0;
        return response;
    }

    private route(): string {
        const { server, "proxy-url": given } = this.selection.cluster;
        const proxy = given || proxyFor(new URL(server));
        return `the Kubernetes API server at ${withoutCredentials(server)}${proxy ? ` (by the proxy ${withoutCredentials(proxy)})` : ""}`;
    }

    private refusal(status: number, answer: string): Error {
        const { context, cluster } = this.selection;
        if (status === 401) {
            const message = `Kubernetes refused the login of the context "${context}". Log in again`;
            return apiError(status, message, [{ code: "store-login", of: "token" }]);
        }
        try {
            const { kind, message = "" } = JSON.parse(answer) as { kind?: string; message?: string };
            if (kind === "Status") return apiError(status, message);
        } catch {
            // The answer is not from Kubernetes.
        }
        // A proxy's 404 must not be taken as proof that an object is gone.
        return new Error(
            `${withoutCredentials(cluster.server)} answered HTTP ${status}, and not as a Kubernetes API server does`,
        );
    }
}

/** With either answer, the server has not carried out the call. */
const isThrottled = ({ statusCode, headers }: IncomingMessage): boolean =>
    statusCode === 429 || (statusCode === 503 && headers["retry-after"] !== undefined);

function retryAfterMs({ headers }: IncomingMessage): number {
    const seconds = Number(headers["retry-after"] ?? NaN);
    return Math.min(Number.isNaN(seconds) ? 1000 : seconds * 1000, CALL_DEADLINE_MS);
}

async function unlessMissing(call: Promise<string>): Promise<string | undefined> {
    try {
        return await call;
    } catch (error) {
        if (hasStatus(error, 404)) return undefined;
        throw error;
    }
}
