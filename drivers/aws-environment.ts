// The environment in which the AWS CLI runs. A node that is leaving has only the one that was stored with it.

type Variables = Record<string, string>;

/** Among the variables, it names the cluster that they are for. */
export const SCOPE = "PULUMI_ETCD_AWS_SCOPE";
const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, AWS_SESSION_TOKEN: undefined };

const fromProgram = new Map<string | undefined, Variables>();

export function learnEnvironment(variables: Variables): void {
    fromProgram.set(variables[SCOPE], variables);
}

export function childEnvironment(stored: Variables | undefined, ambient = process.env): NodeJS.ProcessEnv {
    if (!stored) return ambient;
    const present = fromProgram.get(stored[SCOPE]);
    // With no program run, as in a destroy, a stored session has most likely expired.
    if (!present && stored.AWS_SESSION_TOKEN && ambient.AWS_SESSION_TOKEN)
        return { ...ambient, AWS_REGION: stored.AWS_REGION };
    const given = present ?? stored;
    // The CLI would prefer ambient keys to a profile, and mix an ambient token with other keys.
    return { ...ambient, ...((given.AWS_PROFILE ?? given.AWS_ACCESS_KEY_ID) ? NO_KEYS : {}), ...given };
}
