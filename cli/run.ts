import { CommanderError } from "commander";
import { explain } from "../dynamic-providers/words/cures";
import { Exit, EXIT } from "./exit";
import type { Session } from "./session";
import { Terminal } from "./terminal";
import { type Flags, declareProgram } from "./program";

/** Returns the exit code. */
export async function run(argv: string[]): Promise<number> {
    let code: number = EXIT.ok;
    const program = declareProgram(async (flags, work) => {
        code = await withSession(flags, work);
    });
    try {
        await program.parseAsync(argv);
    } catch (error) {
        // Commander has printed the help, or what is wrong.
        if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
        throw error;
    }
    return code;
}

async function withSession(flags: Flags, work: (session: Session) => Promise<number>): Promise<number> {
    const terminal = new Terminal(flags);
    let session: Session | undefined;
    let keys: Promise<string[][]> | undefined;
    // It may be a pipe, which can be read only once.
    const ageKeys = async (): Promise<string[] | undefined> => {
        const { readAgeKeys } = await import("./kit/file.js");
        return flags.identity && (await (keys ??= Promise.all(flags.identity.map(readAgeKeys)))).flat();
    };
    try {
        const { exportState, kitFromState } = await import("./kit/from-state.js");
        const loading =
            flags.kit === undefined
                ? exportState(flags.stack).then((state) => kitFromState(state, flags.cluster))
                : (await import("./kit/file.js")).readKit(flags.kit, ageKeys);
        const [kit, { Session }] = await Promise.all([loading, import("./session.js")]);
        session = new Session(kit, terminal, ageKeys);
        return await work(session);
    } catch (error) {
        terminal.fail(explain(error));
        return error instanceof Exit ? error.exitCode : EXIT.trouble;
    } finally {
        session?.close();
    }
}
