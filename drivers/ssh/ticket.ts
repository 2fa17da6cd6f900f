import { TicketChanged } from "../errors";
import { quote } from "../../base/quote";
import { parseJson } from "../../base/json";
import type { Paths } from "./paths";
import { decoded, encoded, exclusively, valuesOf } from "./scripts";
import type { Session } from "./connection/session";

/** Stands for no ticket. It is not valid base64, so no file's content can equal it. */
const NONE = "-";

export const printTicketScript = ({ config }: Paths): string =>
    `if [ -e ${config} ]; then ticket=$(base64 -w0 ${config}); echo "ticket=$ticket"; fi`;

/** Empty for a ticket that is missing or damaged. */
export function configOf(ticket = ""): Record<string, unknown> {
    return { ...(parseJson(ticket) as object) };
}

/** Runs the script only if the node has one of these tickets, and holds its lock throughout. Null means no ticket. */
export async function changeIfTicketIs(
    session: Session,
    paths: Paths,
    tickets: (string | null)[],
    script: string,
): Promise<void> {
    const attempt = async (words: string[]): Promise<string | undefined> => {
        const check = `present=${NONE}; if [ -e ${paths.config} ]; then present=$(base64 -w0 ${paths.config}); fi
            case $present in ${words.join(" | ")}) ;; *) echo "other=$present"; exit 0 ;; esac`;
        return valuesOf(await session.run(exclusively(paths, `${check}\n${script}`)), "other")[0];
    };
    const other = await attempt(tickets.map((ticket) => (ticket === null ? NONE : encoded(ticket))));
    if (other === undefined) return;
    // A damaged file may not be valid UTF-8, so its text may not encode back to its bytes. Retry with the bytes.
    const isSameText = other !== NONE && tickets.includes(decoded(other) ?? "");
    if (!isSameText || (await attempt([quote(other)])) !== undefined) throw new TicketChanged();
}
