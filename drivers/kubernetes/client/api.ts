// Calls on one API server. client-node logs in and forwards ports. Its generated clients are not used, because they
// open a connection for each call, have no deadline and hide the server's clock.
import { readFileSync } from "node:fs";
import { request as plainRequest, type Agent, type IncomingMessage } from "node:http";
import { request as secureRequest, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeConfig } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { messageOf } from "../../../base/errors";
import { withoutCredentials } from "../../../base/shown";
import { Refused, type Cure } from "../../driver";
import { select, type Login, type Selection } from "./kubeconfig";

const FIELD_MANAGER = "pulumi-etcd-cluster";
const CALL_DEADLINE_MS = 15_000;
/** A credential plugin may have to wait for a person. */
const LOGIN_DEADLINE_MS = 120_000;
/** How long we reuse a login before we call the plugin or read the token file again. */
const LOGIN_REUSE_MS = 30_000;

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
    private session: { options: Promise<RequestOptions>; since: number } | undefined;
    private config: Promise<KubeConfig> | undefined;
    private clockOffset = 0;

    constructor(
        login: Login,
        readonly closed: AbortSignal,
    ) {
        this.selection = select(login);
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

    async call(method: string, path: string, body?: object): Promise<string> {
        const { server } = this.selection.cluster;
        const login = await this.login();
        const payload = body && Buffer.from(JSON.stringify(body));
        const patchType = Array.isArray(body) ? "json" : "merge";
        const type = method === "PATCH" ? `application/${patchType}-patch+json` : "application/json";
        const headers = {
            ...(login.headers as object),
            ...(payload && { "content-type": type, "content-length": payload.length }),
        };
        const options = { ...login, method, headers, signal: AbortSignal.timeout(CALL_DEADLINE_MS) };
        const response = await new Promise<IncomingMessage>((resolve, reject) => {
            (server.startsWith("http:") ? plainRequest : secureRequest)(
                server.replace(/\/$/, "") + path,
                options,
                resolve,
            )
                .on("error", (error) => {
                    const cause = options.signal.aborted
                        ? `no answer in ${CALL_DEADLINE_MS / 1000} s`
                        : messageOf(error);
                    reject(new Error(`the Kubernetes API server at ${withoutCredentials(server)}: ${cause}`));
                })
                .end(payload);
        });
        this.clockOffset = Date.parse(response.headers.date ?? "") - Date.now() || 0;
        const answer = await text(response);
        const status = response.statusCode ?? 0;
        if (status < 300) return answer;
        if (status === 401) this.session = undefined;
        throw this.refusal(status, answer);
    }

    /** A config for client-node's own calls, which makes them share our login. */
    async kubeConfig(): Promise<KubeConfig> {
        const applyToHTTPSOptions = async (options: object): Promise<void> => {
            Object.assign(options, await this.login(), { handshakeTimeout: CALL_DEADLINE_MS });
        };
        return Object.assign(Object.create(await this.loadConfig()) as KubeConfig, { applyToHTTPSOptions });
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

    private login(): Promise<RequestOptions> {
        this.closed.throwIfAborted();
        if (!this.session || performance.now() - this.session.since > LOGIN_REUSE_MS) {
            const options = this.logIn().catch((error: unknown) => {
                this.session = undefined;
                // A parser's error quotes its input, which is likely a token.
                const cause =
                    error instanceof SyntaxError ? "its credential plugin printed no JSON" : messageOf(error).trim();
                throw new Error(`cannot log in as the context "${this.selection.context}": ${cause}`);
            });
            this.session = { options, since: performance.now() };
        }
        return this.session.options;
    }

    private async logIn(): Promise<RequestOptions> {
        const options: RequestOptions = {};
        const overdue = sleep(LOGIN_DEADLINE_MS, "overdue", { ref: false });
        if (await Promise.race([(await this.loadConfig()).applyToHTTPSOptions(options), overdue])) {
            throw new Error(`its credential plugin has not answered in ${LOGIN_DEADLINE_MS / 1000} s`);
        }
        // client-node does not support `tokenFile`.
        const { tokenFile } = this.selection.user;
        if (tokenFile)
            options.headers = {
                ...(options.headers as object),
                Authorization: `Bearer ${readFileSync(tokenFile, "utf8").trim()}`,
            };
        this.closed.throwIfAborted();
        const agent = Object.assign(options.agent as Agent, { keepAlive: true });
        this.closed.addEventListener("abort", () => {
            agent.destroy();
        });
        return options;
    }

    private loadConfig(): Promise<KubeConfig> {
        return (this.config ??= import("@kubernetes/client-node/dist/config.js").then(({ KubeConfig }) => {
            const { cluster, user } = this.selection;
            const name = "selected";
            const config = new KubeConfig();
            config.loadFromString(
                JSON.stringify({
                    "current-context": name,
                    contexts: [{ name, context: { cluster: name, user: name } }],
                    // client-node takes plain HTTP, as `kubectl proxy` serves, only with this flag.
                    clusters: [
                        {
                            name,
                            cluster: {
                                ...cluster,
                                ...(cluster.server.startsWith("http:") && { "insecure-skip-tls-verify": true }),
                            },
                        },
                    ],
                    users: [{ name, user }],
                }),
            );
            return config;
        }));
    }
}

async function unlessMissing(call: Promise<string>): Promise<string | undefined> {
    try {
        return await call;
    } catch (error) {
        if (hasStatus(error, 404)) return undefined;
        throw error;
    }
}
