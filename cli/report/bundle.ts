// The archive of `doctor --bundle`, which a user may send to someone else.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { create } from "tar";
import { replaceFile } from "../../base/files";
import { parseJson } from "../../base/json";
import { WorkFolder } from "../../reconciler/act/work-folder";
import { isRecord } from "../../spec/checks";
import type { Session } from "../session";
import { readMemberLog } from "../commands/logs";
import type { Evidence, Finding } from "./checks";

const LOG_LINES = 10_000;
const FOLDER = "etcd-cluster-bundle";

/**
 * etcd logs requests, with their keys and the hashes of passwords, and it logs tokens. So a field's text is kept only if
 * its name is known to be harmless.
 */
const HARMLESS =
    /^(level|ts|logger|caller|msg|error|stacktrace|took|duration|start|end|from|to|name)$|(^|-)(id|version|duration|timeout|interval|size|address|addr|urls?|dir|path)$/;

export function withoutValues(line: string): string {
    const entry = parseJson(line);
    // In the console format, the fields follow the message as JSON.
    if (!isRecord(entry)) return line.replace(/\{".*/, "");
    const isKept = ([name, value]: [string, unknown]): boolean =>
        typeof value === "number" || typeof value === "boolean" || HARMLESS.test(name);
    return JSON.stringify(Object.fromEntries(Object.entries(entry).filter(isKept)));
}

export async function writeBundle(
    path: string,
    session: Session,
    evidence: Evidence,
    findings: Finding[],
): Promise<void> {
    const { health, metrics, look, kit } = evidence;
    const work = new WorkFolder();
    const cwd = await work.renew();
    const put = (name: string, text: string): Promise<void> =>
        writeFile(join(cwd, FOLDER, encodeURIComponent(name)), text.replaceAll(kit.spec.identity.token, "(token)"));
    try {
        await mkdir(join(cwd, FOLDER));
        await put(
            "report.json",
            `${JSON.stringify({ takenAt: new Date().toISOString(), health, findings }, undefined, 2)}\n`,
        );
        for (const [name, text] of metrics) await put(`${name}.metrics`, text);
        for (const { id, name } of look.nodes) {
            session.terminal.progress(`reading the log of ${name}`);
            const link = look.fleet.link(id);
            const parts: string[] = [];
            await readMemberLog(link, { lines: LOG_LINES, follow: false, onText: (text) => parts.push(text) }).catch(
                (error: unknown) => parts.push(`\nThe log cannot be read: ${link.explain(error)}\n`),
            );
            await put(`${name}.log`, parts.join("").split("\n").map(withoutValues).join("\n"));
        }
        await create({ cwd, file: join(cwd, "bundle"), gzip: true, portable: true }, [FOLDER]);
        await replaceFile(path, await readFile(join(cwd, "bundle")));
    } finally {
        await work.remove();
    }
}
