/** The nodes of one cluster that a run deletes. Pulumi calls a hook for each, and one error should name all that fail. */
export class Erasures {
    /** By name, why a node cannot be erased. Membership adds those that it could not reach, before their deletes begin. */
    readonly failures = new Map<string, string>();
    /** The node whose delete has reported the failures. */
    reporter: string | undefined;
    private readonly attempts: Promise<unknown>[] = [];

    track<Result>(attempt: Promise<Result>): Promise<Result> {
        this.attempts.push(attempt);
        return attempt;
    }

    /** Settles once every attempt that has begun has ended. */
    async settled(): Promise<void> {
        await Promise.allSettled(this.attempts);
    }
}
