export type Variables = Record<string, string>;

/** The variable that says which cluster the other variables are for. */
export const SCOPE = "PULUMI_ETCD_AWS_SCOPE";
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
        if (!present && stored.AWS_SESSION_TOKEN && ambient.AWS_SESSION_TOKEN)
            return { ...ambient, AWS_REGION: stored.AWS_REGION };
        const given = present ?? stored;
        // The CLI would prefer ambient keys to a profile, and mix an ambient token with other keys.
        return { ...ambient, ...((given.AWS_PROFILE ?? given.AWS_ACCESS_KEY_ID) ? NO_KEYS : {}), ...given };
    }
}
