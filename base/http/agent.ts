import type { Agent } from "node:http";
import type { AgentOptions } from "node:https";
import { proxyFor } from "./proxy-choice";

export interface AgentSetting extends AgentOptions {
    env?: NodeJS.ProcessEnv;
    /** Ends the agent's connections. */
    closed?: AbortSignal;
}

/** An agent for http and https URLs that follows HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
export async function createAgent({ env, closed, ...options }: AgentSetting): Promise<Agent> {
    const { ProxyAgent } = await import("proxy-agent");
    const agent = new ProxyAgent({ ...options, getProxyForUrl: (url) => proxyFor(new URL(url), env) ?? "" });
    // On a reused connection to a proxy, it would send a plain http request without the URL's host.
    agent.connectOpts = { ...options, keepAlive: false };
    closed?.addEventListener("abort", () => {
        // Its own `destroy` leaves the direct connections open.
        for (const each of [agent, agent.httpAgent, agent.httpsAgent]) each.destroy();
    });
    return agent;
}
