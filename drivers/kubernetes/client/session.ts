// Logs in as one kubeconfig context. client-node does most of it, and we add what kubectl does and client-node does not.
import { spawn, type SpawnOptionsWithoutStdio } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Agent } from "node:http";
import type { RequestOptions } from "node:https";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeConfig } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { messageOf } from "../../../base/errors";
import { proxyFor } from "../../../base/http/proxy-choice";
import type { Pool } from "../../pool";
import type { Selection } from "./kubeconfig";

/** A credential plugin may have to wait for a person. */
const LOGIN_DEADLINE_MS = 120_000;
/** How long we reuse a login before we ask the plugin or read the token file again. */
const LOGIN_REUSE_MS = 30_000;
/** A plugin that ends sooner has not been waiting for a person, so what it printed is no prompt. */
const PROMPT_AFTER_MS = 1000;

export type Surroundings = Pick<Pool, "closed" | "prompt">;

interface Plugin {
    applyAuthentication(user: object, options: RequestOptions): Promise<void>;
}

export class Session {
    private current: { options: Promise<RequestOptions>; since: number } | undefined;
    private loading: Promise<KubeConfig> | undefined;
    /** It keeps the plugin's token until that expires. */
    private plugin: Promise<Plugin> | undefined;

    constructor(
        private readonly selection: Selection,
        private readonly surroundings: Surroundings,
    ) {}

    /** The options of a request that is logged in. */
    options(): Promise<RequestOptions> {
        this.surroundings.closed.throwIfAborted();
        if (!this.current || performance.now() - this.current.since > LOGIN_REUSE_MS) {
            const options = this.logIn().catch((error: unknown) => {
                this.current = undefined;
                // A parser's error quotes its input, which is likely a token.
                const cause =
                    error instanceof SyntaxError ? "its credential plugin printed no JSON" : messageOf(error).trim();
                throw new Error(`cannot log in as the context "${this.selection.context}": ${cause}`);
            });
            this.current = { options, since: performance.now() };
        }
        return this.current.options;
    }

    /** The server has refused these options, so the next request logs in anew. */
    forget(refused: Promise<RequestOptions>): void {
        if (this.current?.options === refused) this.current = this.plugin = undefined;
    }

    config(): Promise<KubeConfig> {
        return (this.loading ??= import("@kubernetes/client-node/dist/config.js").then(({ KubeConfig }) => {
            const { cluster, user } = this.selection;
            const name = "selected";
            const route = {
                "proxy-url": cluster["proxy-url"] || proxyFor(new URL(cluster.server)),
                // client-node takes plain HTTP, as `kubectl proxy` serves, only with this flag.
                ...(cluster.server.startsWith("http:") && { "insecure-skip-tls-verify": true }),
            };
            const config = new KubeConfig();
            config.loadFromString(
                JSON.stringify({
                    "current-context": name,
                    contexts: [{ name, context: { cluster: name, user: name } }],
                    clusters: [{ name, cluster: { ...cluster, ...route } }],
                    users: [{ name, user: { ...user, exec: undefined } }],
                }),
            );
            return config;
        }));
    }

    private async logIn(): Promise<RequestOptions> {
        // Go trusts any certificate in the CA file, where OpenSSL would go on to look for its root.
        const options: RequestOptions = { allowPartialTrustChain: true };
        const { exec, tokenFile } = this.selection.user;
        if (exec) {
            const asking = (await (this.plugin ??= this.loadPlugin())).applyAuthentication({ exec }, options);
            if (await Promise.race([asking, sleep(LOGIN_DEADLINE_MS, "overdue", { ref: false })]))
                throw new Error(`its credential plugin has not answered in ${LOGIN_DEADLINE_MS / 1000} s`);
        }
        await (await this.config()).applyToHTTPSOptions(options);
        if (tokenFile)
            options.headers = {
                ...(options.headers as object),
                Authorization: `Bearer ${readFileSync(tokenFile, "utf8").trim()}`,
            };
        const { closed } = this.surroundings;
        closed.throwIfAborted();
        const agent = Object.assign(options.agent as Agent, { keepAlive: true });
        closed.addEventListener("abort", () => {
            agent.destroy();
        });
        return options;
    }

    /** A plugin tells a person where to sign in on its standard error, which client-node keeps to itself. */
    private async loadPlugin(): Promise<Plugin> {
        const { ExecAuth } = await import("@kubernetes/client-node/dist/exec_auth.js");
        const { closed, prompt } = this.surroundings;
        const execFn = (command: string, args: string[] | null, options: SpawnOptionsWithoutStdio): unknown => {
            const child = spawn(command, args ?? [], { ...options, signal: closed });
            const waited = sleep(PROMPT_AFTER_MS, undefined, { ref: false });
            createInterface(child.stderr).on("line", (line) => {
                void waited.then(() => {
                    if (line.trim() && child.exitCode === null) prompt(`${command}: ${line}`);
                });
            });
            return child;
        };
        const plugin: Plugin = new ExecAuth();
        return Object.assign(plugin, { execFn });
    }
}
