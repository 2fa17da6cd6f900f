/** Scripts rely on these, so none may change. docs/command.md lists them. */
export const EXIT = {
    ok: 0,
    /** Something is wrong with the cluster, or the command could not finish. */
    trouble: 1,
    /** The arguments, the kit or the stack cannot be used. */
    usage: 2,
    noQuorum: 3,
    /** The plan was not confirmed. */
    declined: 4,
    interrupted: 130,
} as const;

/** Ends the command with this message and exit code. Any other error ends it with `trouble`. */
export class Exit extends Error {
    constructor(
        readonly exitCode: number,
        message: string,
    ) {
        super(message);
    }
}

export const misuse = (message: string): Exit => new Exit(EXIT.usage, message);
