// Snapshots and restores of large databases, beside etcd's own tools.
import { execFile } from "node:child_process";
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { until } from "../../base/until";
import { Admin } from "../../etcd/client/admin";
import { TLS_FILES } from "../../etcd/config/config";
import { fill } from "../support/fill";
import { judge, median, ROUNDS, spread } from "../support/report";
import { BenchStack, type Timing } from "../support/stack";
import { driverOf, inWorkspace } from "../support/workspace";

/** In seconds. */
interface Round {
    etcdctl: number;
    snapshot: number;
    etcdutl: number;
    restore: number;
    /** The provider's peak, in either. */
    megabytes: number;
}

const run = promisify(execFile);

async function timed(work: () => Promise<unknown>): Promise<number> {
    // Neither side pays for the other's unwritten pages.
    await run("sync");
    const began = performance.now();
    await work();
    return (performance.now() - began) / 1000;
}

/** At the end a second member joins, on the default timeouts. */
function timeSnapshots(
    megabytes: number,
    rounds: number,
): Promise<{ rounds: Round[]; bytes: number; joinSeconds: number }> {
    return inWorkspace(async (folder) => {
        const stack = await BenchStack.create(folder);
        const backups = join(folder, "backups");
        const backup = `backup: { directory: ${JSON.stringify(backups)} }`;
        await stack.cluster(1, { args: backup }).up();
        const pki = await stack.pki();
        const node = join(folder, "nodes", readdirSync(join(folder, "nodes"))[0] ?? "");
        const driver = driverOf(node);
        const { dataDir, tlsDir, listen } = driver.layout;
        const admin = new Admin(listen.client, { pki });
        await fill(admin, megabytes);

        const file = join(folder, "etcdctl.db");
        const pem = join(tlsDir, TLS_FILES.server);
        const login = [
            `--endpoints=https://${listen.client}`,
            `--cacert=${join(tlsDir, TLS_FILES.clientCa)}`,
            `--cert=${pem}`,
            `--key=${pem}`,
        ];
        const results: Round[] = [];
        let args = "";
        for (let round = 0; round < rounds; round++) {
            const etcdctl = await timed(() => run("etcdctl", [...login, "snapshot", "save", file]));
            await run("sync");
            const taken = await stack
                .cluster(1, { args: backup, after: `new etcd.Snapshot("s${round}", { cluster });` })
                .up();
            rmSync(backups, { recursive: true });

            const restored = join(folder, "restored");
            const flags = [`--data-dir=${restored}`, "--bump-revision=1000000000", "--mark-compacted"];
            const etcdutl = await timed(() => run("etcdutl", ["snapshot", "restore", file, ...flags]));
            rmSync(restored, { recursive: true });
            await run("sync");
            // Without `backup`, or the restore would take a snapshot first.
            args = `restore: { from: ${JSON.stringify(file)}, id: "${round}" }`;
            const restoring = await stack.cluster(1, { args }).up();
            for (const old of readdirSync(node).filter((name) => name.includes(".set-aside-")))
                rmSync(join(dataDir, "..", old), { recursive: true });

            const peak = Math.max(taken.megabytes, restoring.megabytes);
            results.push({
                etcdctl,
                snapshot: taken.snapshot,
                etcdutl,
                restore: restoreStep(restoring),
                megabytes: peak,
            });
            await until(async () => Boolean(await admin.members().catch(() => undefined)), 60_000, 50);
        }
        admin.close();
        const { membership } = await stack.cluster(2, { args }).up();
        return { rounds: results, bytes: statSync(file).size, joinSeconds: membership };
    });
}

/** From the check of the file until its data is on the node, and the old member has stopped. */
function restoreStep({ statuses }: Timing): number {
    const at = (text: string): number => statuses.find((status) => status.text.includes(text))?.at ?? NaN;
    return (at(": start the new cluster") - at(": restore ")) / 1000;
}

async function benchSize(megabytes: number): Promise<void> {
    const { rounds, bytes, joinSeconds } = await timeSnapshots(megabytes, ROUNDS);
    const all = (key: keyof Round): number[] => rounds.map((round) => round[key]);
    console.log(
        `\nA database of ${(bytes / 1e6).toFixed(0)} MB. A second member joined it in ${joinSeconds.toFixed(1)} s.`,
    );
    for (const [ours, theirs] of [
        ["snapshot", "etcdctl"],
        ["restore", "etcdutl"],
    ] as const) {
        const ratio = median(all(ours)) / median(all(theirs));
        judge(
            `${ours}: ${spread(all(ours))}, ${theirs} ${spread(all(theirs))}: ${ratio.toFixed(2)}× (at most 1.2×)`,
            ratio <= 1.2,
        );
    }
    const peak = Math.max(...all("megabytes"));
    judge(`the provider's peak memory: ${peak.toFixed(0)} MB (under 250 MB)`, peak < 250);
}

export async function benchSnapshots(): Promise<void> {
    for (const megabytes of [100, 1000]) await benchSize(megabytes);
}
