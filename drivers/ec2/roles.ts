// Assumes the roles that the AWS provider assumes, in the same order.
import { readFile } from "node:fs/promises";
import type { AssumeRoleRequest, Credentials, STS } from "@aws-sdk/client-sts";
import { parseNanoseconds } from "../../base/duration";
import { LOGIN_VARIABLES } from "../aws-environment";

/** An item of the provider's `assumeRoles`, or its `assumeRoleWithWebIdentity`. */
interface Role {
    roleArn?: string;
    sessionName?: string;
    duration?: string;
    policy?: string;
    policyArns?: string[];
    externalId?: string;
    sourceIdentity?: string;
    tags?: Record<string, string>;
    transitiveTagKeys?: string[];
    webIdentityToken?: string;
    webIdentityTokenFile?: string;
}

type Step = (sts: STS) => Promise<{ Credentials?: Credentials }>;

function stepsOf(env: NodeJS.ProcessEnv): Step[] {
    const web = JSON.parse(env[LOGIN_VARIABLES.assumeRoleWithWebIdentity] ?? "{}") as Role;
    const roles = JSON.parse(env[LOGIN_VARIABLES.assumeRoles] ?? "[]") as Role[];
    const byToken: Step = async (sts) => {
        const file = web.webIdentityTokenFile ?? env.AWS_WEB_IDENTITY_TOKEN_FILE ?? "";
        const WebIdentityToken = web.webIdentityToken ?? (await readFile(file, "utf8")).trim();
        return sts.assumeRoleWithWebIdentity({ ...sessionOf(web), WebIdentityToken });
    };
    const byKeys =
        (role: Role): Step =>
        (sts) =>
            sts.assumeRole({
                ...sessionOf(role),
                ExternalId: role.externalId,
                SourceIdentity: role.sourceIdentity,
                Tags: role.tags && Object.entries(role.tags).map(([Key, Value]) => ({ Key, Value })),
                TransitiveTagKeys: role.transitiveTagKeys,
            });
    return [...(web.roleArn ? [byToken] : []), ...roles.filter(({ roleArn }) => roleArn).map(byKeys)];
}

function sessionOf({ roleArn, sessionName, duration, policy, policyArns }: Role): AssumeRoleRequest {
    const nanoseconds = parseNanoseconds(duration ?? "");
    return {
        RoleArn: roleArn,
        RoleSessionName: sessionName ?? "pulumi-etcd-cluster",
        DurationSeconds: nanoseconds ? Math.round(nanoseconds / 1e9) : undefined,
        Policy: policy,
        PolicyArns: policyArns?.map((arn) => ({ arn })),
    };
}

export const hasRoles = (env: NodeJS.ProcessEnv): boolean => stepsOf(env).length > 0;

/** The configuration of a client that acts as the last role. Each client renews its credentials before they expire. */
export async function asRoles(env: NodeJS.ProcessEnv, base: object): Promise<object> {
    let config = base;
    for (const step of stepsOf(env)) {
        const sts = new (await import("@aws-sdk/client-sts")).STS(config);
        const credentials = async (): Promise<object> => {
            const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = (await step(sts)).Credentials ?? {};
            return {
                accessKeyId: AccessKeyId,
                secretAccessKey: SecretAccessKey,
                sessionToken: SessionToken,
                expiration: Expiration,
            };
        };
        config = { ...base, credentials };
    }
    return config;
}
