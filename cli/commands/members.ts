// The commands that stop and start members: `restart`, `each` and `maintenance`.
import { quote } from "../../base/quote";
import type { NodeSpec } from "../../spec/node-spec";
import { EXIT, misuse } from "../exit";
import { counted } from "../../base/shown";
import { operate } from "../operate";
import { endOf, operatorName } from "../operator";
import { memberCalled, ownAmong, type Look, type Session } from "../session";

const chosen =
    (member: string | undefined) =>
    ({ nodes }: Look): NodeSpec[] =>
        member === undefined ? ownAmong(nodes) : [memberCalled(member, nodes)];

const namesOf = (nodes: NodeSpec[]): string[] => nodes.map(({ name }) => name);

export async function restart(session: Session, member: string | undefined): Promise<number> {
    const targets = await operate(session, { intent: "restart", targets: chosen(member) });
    const restarted = namesOf(targets);
    session.terminal.show({ text: () => `Restarted, and serving: ${restarted.join(", ")}.`, json: { restarted } });
    return EXIT.ok;
}

/** One word is a line for the shell. Several are a program and its arguments, and each stays one word. */
export async function each(
    session: Session,
    words: string[],
    flags: { timeout: number; member?: string },
): Promise<number> {
    const { terminal } = session;
    const line = words.length === 1 ? words.join() : words.map(quote).join(" ");
    if (line.trim() === "") throw misuse("The command is empty. Pass one after --.");
    const targets = await operate(session, {
        intent: "each",
        details: { command: { line, deadlineMs: flags.timeout, onText: terminal.relay } },
        preface: `The command: ${line}`,
        async targets(look) {
            const nodes = chosen(flags.member)(look);
            for (const { id, name } of nodes) {
                if (!(await look.fleet.link(id).driver()).execute)
                    throw misuse(
                        `${name} has no machine of its own to run a command on. To work on its host, use \`etcd-cluster maintenance\`.`,
                    );
            }
            await requireCalm(look);
            return nodes;
        },
    });
    const text = `The command has run for ${counted(targets.length, "member")}, and each has come back.`;
    terminal.show({ text: () => text, json: { ranFor: namesOf(targets) } });
    return EXIT.ok;
}

/** A machine that goes down by itself, during another's turn, would take the quorum with it. */
async function requireCalm({ running }: Look): Promise<void> {
    for (const link of running) {
        const busy = await (await link.driver()).whyBusy?.();
        if (busy)
            throw new Error(
                `Cannot begin, since for ${link.spec.name} ${busy}. Wait for that or end it, and run this again.`,
            );
    }
}

export async function startMaintenance(session: Session, member: string, flags: { for: number }): Promise<number> {
    const until = endOf(flags.for);
    const targets = await operate(session, {
        intent: "begin-maintenance",
        targets: chosen(member),
        details: { until, by: operatorName() },
        preface: "It is safe: the other voters are a quorum.",
    });
    const [name = ""] = namesOf(targets);
    const text = `${name} is in maintenance until ${until}. When you are done, run \`etcd-cluster maintenance end ${name}\`.`;
    session.terminal.show({ text: () => text, json: { member: name, until } });
    return EXIT.ok;
}

export async function endMaintenance(session: Session, member: string): Promise<number> {
    const targets = await operate(session, { intent: "end-maintenance", targets: chosen(member) });
    const [name = ""] = namesOf(targets);
    session.terminal.show({ text: () => `${name} serves, and is not in maintenance.`, json: { member: name } });
    return EXIT.ok;
}
