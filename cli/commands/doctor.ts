import { readMetrics } from "../../etcd/metrics/port";
import { Audit } from "../../reconciler/observe/audit";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { EXIT } from "../exit";
import { requireWritable } from "../files";
import { counted } from "../../base/shown";
import { readBackups } from "../report/backups";
import { runChecks, type Evidence, type Finding } from "../report/checks";
import { healthOf } from "../report/health";
import type { Look, Session } from "../session";
import type { Paint } from "../terminal";

export async function doctor(session: Session, { bundle }: { bundle?: string }): Promise<number> {
    const { terminal } = session;
    if (bundle !== undefined) await requireWritable([bundle], terminal);
    terminal.progress("looking at the members");
    // Drift is judged against each node's description, so that must be the newest.
    const nodes = await session.looking((look) => look.nodes);
    return session.watching(async (look) => {
        const evidence = await gather(session, await look());
        const findings = await runChecks(evidence, (name) => {
            terminal.count(`checking ${name}`);
        });
        if (bundle !== undefined)
            await (await import("../report/bundle.js")).writeBundle(bundle, session, evidence, findings);
        terminal.show({ text: (paint) => textOf(findings, bundle, paint), json: { findings, bundle } });
        if (!evidence.observed.quorum) return EXIT.noQuorum;
        return findings.some(({ result }) => result === "failed") ? EXIT.trouble : EXIT.ok;
    }, nodes);
}

async function gather({ kit, terminal }: Session, look: Look): Promise<Evidence> {
    const { identity, leaves, timeouts } = kit.spec;
    const health = await healthOf(kit, look, (await readBackups(kit))(look.clusterId));
    terminal.progress("comparing the members' hashes");
    const options = { lifetimeMs: identity.pki && leaves.lifetimeMs, deadlineMs: parseTimeouts(timeouts).change };
    const audit = new Audit(options, (line) => {
        terminal.say(line);
    });
    const pages = look.running.map(async (link): Promise<[string, string][]> => {
        const text = await link
            .metrics()
            .then(readMetrics)
            .catch(() => undefined);
        return text === undefined ? [] : [[link.spec.name, text]];
    });
    const metrics = new Map((await Promise.all(pages)).flat());
    return { kit, look, health, metrics, observed: await audit.complete(look) };
}

function textOf(findings: Finding[], bundle: string | undefined, paint: Paint): string {
    const marks = {
        ok: paint("green", "ok     "),
        warning: paint("yellow", "warning"),
        failed: paint("red", "FAILED "),
    };
    const count = (kind: Finding["result"]): number => findings.filter(({ result }) => result === kind).length;
    return [
        ...findings.flatMap(({ check, result, text, cure }) => [
            `${marks[result]}\t${check}: ${text}`,
            ...(cure ? [`        ${cure}`] : []),
        ]),
        "",
        `${count("failed")} failed, ${counted(count("warning"), "warning")}.${bundle ? ` The bundle is in ${bundle}.` : ""}`,
    ].join("\n");
}
