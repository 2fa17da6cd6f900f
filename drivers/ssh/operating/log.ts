import type { LogRequest } from "../../driver";
import type { Session } from "../connection/session";
import type { Paths } from "../paths";
import { stream } from "./stream";

/** The longest that a timer can wait. */
const FOR_EVER_MS = 2 ** 31 - 1;

export async function streamLog(
    session: Session,
    { unit }: Paths,
    { lines, follow, onText }: LogRequest,
): Promise<void> {
    const script = `exec journalctl -q --no-pager -o cat -n ${lines} -u ${unit}${follow ? " -f" : ""}`;
    const code = await stream(session, script, FOR_EVER_MS, onText);
    if (code !== 0) throw new Error(code ? `journalctl ended with code ${code}` : "the SSH connection has ended");
}
