import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";

export type Variables = Record<string, string>;

/** The variable that says which cluster the other variables are for. */
export const SCOPE = "PULUMI_ETCD_AWS_SCOPE";
/** Our variables for the provider's arguments that AWS has none for. Each holds the argument's JSON. */
export const LOGIN_VARIABLES = {
    assumeRoles: "PULUMI_ETCD_AWS_ROLES",
    assumeRoleWithWebIdentity: "PULUMI_ETCD_AWS_WEB_IDENTITY",
    sharedConfigFiles: "PULUMI_ETCD_AWS_CONFIG_FILES",
    sharedCredentialsFiles: "PULUMI_ETCD_AWS_CREDENTIALS_FILES",
} as const;
const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, AWS_SESSION_TOKEN: undefined };

/** The variables with which we call AWS. Those stored with a node may have expired, so the program's come first. */
export class AwsEnvironments {
    private readonly fromProgram = new Map<string | undefined, Variables>();

    learn(variables: Variables): void {
        this.fromProgram.set(variables[SCOPE], variables);
    }

    resolve(stored: Variables | undefined, ambient = process.env): NodeJS.ProcessEnv {
        if (!stored) return ambient;
        const present = this.fromProgram.get(stored[SCOPE]);
        // If the program has not run, as in a destroy, a stored session has most likely expired.
        if (!present && stored.AWS_SESSION_TOKEN && ambient.AWS_SESSION_TOKEN) {
            const lasting = Object.entries(stored).filter(([name]) => !(name in NO_KEYS) && name !== SCOPE);
            return withFiles({ ...ambient, ...Object.fromEntries(lasting) });
        }
        const given = present ?? stored;
        // The CLI would prefer ambient keys to a profile, and mix an ambient token with other keys.
        return withFiles({ ...ambient, ...((given.AWS_PROFILE ?? given.AWS_ACCESS_KEY_ID) ? NO_KEYS : {}), ...given });
    }
}

/** The provider merges its lists of files, but the CLI and the SDK read one of each kind. It is the last that has the profile. */
function withFiles(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const profile = env.AWS_PROFILE ?? "default";
    const hasProfile = (path: string): boolean =>
        existsSync(path) &&
        [...readFileSync(path, "utf8").matchAll(/^\s*\[(?:profile\s+)?(.*?)\s*\]/gm)].some(
            ([, name]) => name === profile,
        );
    const chosen = (variable: string, list = "[]"): NodeJS.ProcessEnv => {
        const paths = (JSON.parse(list) as string[]).map((path) => path.replace(/^~(?=\/)/, homedir));
        return paths.length > 0 ? { [variable]: paths.findLast(hasProfile) ?? paths.at(-1) } : {};
    };
    return {
        ...env,
        ...chosen("AWS_CONFIG_FILE", env[LOGIN_VARIABLES.sharedConfigFiles]),
        ...chosen("AWS_SHARED_CREDENTIALS_FILE", env[LOGIN_VARIABLES.sharedCredentialsFiles]),
    };
}
