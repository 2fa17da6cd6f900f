// Calls AWS with the region, login and proxy that the AWS CLI would choose, since the SSH tunnel still runs the CLI.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { Route53 } from "@aws-sdk/client-route-53";
import type { STS } from "@aws-sdk/client-sts";
import { messageOf } from "../../base/errors";
import { createAgent } from "../../base/http/agent";
import type { Variables } from "../aws-environment";
import type { Pool } from "../pool";
import { asRoles, hasRoles } from "./roles";

const DEADLINE_MS = 60_000;

type Clients = { elbv2: ElasticLoadBalancingV2; route53: Route53; sts: STS };

/** Each client takes a while to load, and most runs need none. */
const CLIENTS: { [Service in keyof Clients]: (config: object) => Promise<Clients[Service]> } = {
    elbv2: async (config) =>
        new (await import("@aws-sdk/client-elastic-load-balancing-v2")).ElasticLoadBalancingV2(config),
    route53: async (config) => new (await import("@aws-sdk/client-route-53")).Route53(config),
    sts: async (config) => new (await import("@aws-sdk/client-sts")).STS(config),
};

export class Aws {
    constructor(
        private readonly pool: Pool,
        private readonly stored: Variables | undefined,
    ) {}

    /** The environment in which the AWS CLI has the same region and login as `call`. */
    async cliEnvironment(): Promise<NodeJS.ProcessEnv> {
        const resolved = this.pool.aws.resolve(this.stored);
        if (!this.stored) return resolved;
        // Version 1 of the CLI ignores AWS_REGION.
        const env = { ...resolved, AWS_DEFAULT_REGION: resolved.AWS_REGION };
        if (!hasRoles(env)) return env;
        const keys = await this.call("sts", "assume-role", (sts) => sts.config.credentials());
        return {
            ...env,
            AWS_ACCESS_KEY_ID: keys.accessKeyId,
            AWS_SECRET_ACCESS_KEY: keys.secretAccessKey,
            AWS_SESSION_TOKEN: keys.sessionToken,
        };
    }

    /** `command` names the call in an error. */
    async call<Service extends keyof Clients, Output>(
        service: Service,
        command: string,
        send: (client: Clients[Service], options: { abortSignal: AbortSignal }) => Promise<Output>,
    ): Promise<Output> {
        const env = this.pool.aws.resolve(this.stored);
        const client = this.pool.share(`aws ${service}`, env, async () =>
            CLIENTS[service](await asRoles(env, await configOf(env, this.pool.closed))),
        );
        const abortSignal = AbortSignal.timeout(DEADLINE_MS);
        // The SDK ignores the signal while it looks for credentials.
        const overdue = once(abortSignal, "abort").then(() => Promise.reject(new Error()));
        const answer = client.then((ready) => {
            this.pool.closed.throwIfAborted();
            return send(ready, { abortSignal });
        });
        return Promise.race([answer, overdue]).catch((error: unknown) => {
            const code = error instanceof Error && error.name !== "Error" ? `${error.name}: ` : "";
            const said = abortSignal.aborted ? `no answer in ${DEADLINE_MS / 1000} s` : code + messageOf(error);
            throw new Error(`aws ${service} ${command}: ${said}`, { cause: error });
        });
    }
}

async function configOf(env: NodeJS.ProcessEnv, closed: AbortSignal): Promise<object> {
    // The SDK would print a notice about Node 20 in every run.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = env;
    const requestHandler = await handlerFor(env, closed);
    const quiet = (): void => undefined;
    return {
        region: env.AWS_REGION ?? env.AWS_DEFAULT_REGION,
        profile: env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE,
        configFilepath: env.AWS_CONFIG_FILE,
        filepath: env.AWS_SHARED_CREDENTIALS_FILE,
        // The CLI prefers keys to a profile. The SDK does the opposite, and logs a warning when it sees both.
        credentials: accessKeyId ? { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN } : undefined,
        logger: { debug: quiet, info: quiet, warn: quiet, error: quiet },
        requestHandler,
        // For the clients with which the SDK fetches a profile's credentials from SSO or STS.
        clientConfig: { requestHandler },
    };
}

/** The SDK's own HTTP handler ignores HTTPS_PROXY, NO_PROXY and AWS_CA_BUNDLE. */
async function handlerFor(env: NodeJS.ProcessEnv, closed: AbortSignal): Promise<object> {
    const tls = env.AWS_CA_BUNDLE ? { ca: readFileSync(env.AWS_CA_BUNDLE) } : {};
    const agent = await createAgent({ ...tls, keepAlive: true, env, closed });
    return { httpAgent: agent, httpsAgent: agent };
}
