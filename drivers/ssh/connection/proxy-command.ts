// Runs the command that carries an SSH connection.
import { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { spawnGroup } from "../../../base/children";
import { quote } from "../../../base/quote";
import type { SshTarget } from "./login";

const COMPLAINT_CHARACTERS = 1000;
const LAST_WORDS_MS = 1000;

export interface ProxyCommand {
    /** Closing it ends the command. */
    stream: Duplex;
    /** What the command printed on stderr before it ended. */
    complaint(): Promise<string>;
}

export function startProxy(target: SshTarget, command: string | string[], env: NodeJS.ProcessEnv): ProxyCommand {
    const tokens: Record<string, string> = {
        "%h": target.address,
        "%p": String(target.port),
        "%r": target.user,
        "%%": "%",
    };
    const fill = (text: string, escape: (word: string) => string): string =>
        text.replace(/%[hpr%]/g, (token) =>
            /^[\w.:%-]+$/.test(tokens[token] ?? "") ? (tokens[token] ?? "") : escape(tokens[token] ?? ""),
        );
    const [program = "", ...args] =
        typeof command === "string" ? ["sh", "-c", fill(command, quote)] : command.map((word) => fill(word, String));
    const { child, end } = spawnGroup(program, args, env);

    let complaint = "";
    child.stderr.on(
        "data",
        (chunk: Buffer) => (complaint = (complaint + chunk.toString()).slice(-COMPLAINT_CHARACTERS)),
    );
    const stream = Duplex.from({ readable: child.stdout, writable: child.stdin });
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
        // The user may have passed a whole command line as the program, and it may contain a password.
        complaint = `${program.replace(/\s.*/s, " …")} cannot be started (${code ?? ""}). Install it`;
        stream.destroy();
    });
    child.on("close", () => stream.destroy());
    stream.on("close", end);
    return {
        stream,
        async complaint() {
            await finished(child.stderr, { signal: AbortSignal.timeout(LAST_WORDS_MS) }).catch(() => undefined);
            return complaint.trim().replace(/\s+/g, " ");
        },
    };
}
