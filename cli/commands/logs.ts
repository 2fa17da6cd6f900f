import { parseJson } from "../../base/json";
import type { LogRequest } from "../../drivers/driver";
import { NodeLink } from "../../reconciler/run/fleet";
import { isRecord } from "../../spec/checks";
import { EXIT } from "../exit";
import { memberCalled, type Session } from "../session";

export async function logs(
    session: Session,
    member: string,
    flags: { lines: number; follow?: boolean; json?: boolean },
): Promise<number> {
    const { kit, context, terminal } = session;
    const { lines, follow = false } = flags;
    // A name in the kit needs no search, which a frozen member would hold up.
    const node =
        kit.spec.nodes.find(({ name }) => name === member) ??
        memberCalled(member, await session.looking(({ nodes }) => nodes));
    const link = new NodeLink(node, kit.spec.identity, context);
    const print = (text: string): void => {
        // Nobody reads on, as after `| head`.
        if (!process.stdout.writable) process.exit(EXIT.ok);
        process.stdout.write(text);
    };
    try {
        await readMemberLog(link, { lines, follow, onText: flags.json ? asJsonLines(print) : print });
    } catch (error) {
        throw new Error(`Cannot read the log of ${node.name}: ${link.explain(error)}.`);
    } finally {
        await link.close();
    }
    if (follow) terminal.say(`The log of ${node.name} has ended.`);
    return EXIT.ok;
}

export async function readMemberLog(link: NodeLink, request: LogRequest): Promise<void> {
    const driver = await link.driver();
    if (driver.streamLog) return driver.streamLog(request);
    if (request.follow) throw new Error("its driver has no `streamLog`, so leave out --follow");
    const all = (await driver.readLog()).trimEnd().split("\n");
    request.onText(
        all
            .slice(Math.max(0, all.length - request.lines))
            .map((line) => `${line}\n`)
            .join(""),
    );
}

/** etcd's own lines are JSON already. Those of systemd or of a panic are wrapped. */
function asJsonLines(print: (text: string) => void): (text: string) => void {
    let unfinished = "";
    return (text) => {
        const lines = (unfinished + text).split("\n");
        unfinished = lines.pop() ?? "";
        for (const line of lines) print(`${isRecord(parseJson(line)) ? line : JSON.stringify({ msg: line })}\n`);
    };
}
