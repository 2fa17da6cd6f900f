import { type Session, BEGIN, RUNS_NO_COMMANDS } from "../connection/session";

/**
 * Runs a script once, on a connection of its own, and passes on what it prints. Returns its exit code, or undefined if
 * a signal, the deadline or the end of the connection came first.
 */
export function stream(
    session: Session,
    script: string,
    deadlineMs: number,
    onText: (text: string) => void,
): Promise<number | undefined> {
    return session.apart(async (own) => {
        const channel = await own.start("sh -s", deadlineMs);
        let held = "" as string | undefined;
        channel.setEncoding("utf8").on("data", (text: string) => {
            if (held === undefined) onText(text);
            else if ((held += text).includes(BEGIN)) {
                onText(held.slice(held.indexOf(BEGIN) + BEGIN.length));
                held = undefined;
            }
        });
        channel.stderr.setEncoding("utf8").on("data", onText);
        channel.end(
            `{\nset -e; export PATH="$PATH:/usr/sbin:/sbin"; printf %s '${BEGIN}'\n${script}\n} </dev/null 2>&1\n`,
        );
        const code = await new Promise((resolve) => channel.on("close", resolve));
        if (code === 0 && held !== undefined) throw new Error(RUNS_NO_COMMANDS);
        return typeof code === "number" ? code : undefined;
    });
}
