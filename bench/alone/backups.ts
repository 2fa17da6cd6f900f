// Usage: tsx bench/alone/backups.ts     Prints, as JSON, what a continuous, encrypted backup to S3 costs. Linux only.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Archive } from "../../backups/archive";
import { addressOf } from "../../base/addresses";
import { until } from "../../base/until";
import { eraseLocal, installLocal } from "../../drivers/keeper/local";
import { kitOf } from "../../drivers/keeper/local-files";
import { processTable } from "../../drivers/local/processes";
import { Admin } from "../../etcd/client/admin";
import { Connection } from "../../etcd/client/connection";
import type { KeeperKit } from "../../spec/keeper-kit";
import { withS3 } from "../support/s3";
import { ROUNDS } from "../support/report";
import { BenchStack, COMMAND } from "../support/stack";
import { inWorkspace, SETTLE_MS } from "../support/workspace";

const LOAD = { clients: 20, perSecond: 1000, seconds: 8, valueBytes: 256 };
const LARGE = { changes: 1_000_000, keys: 100_000, perTransaction: 20, valueBytes: 900 };

export interface BackupCosts {
    /** Writes a second, of clients that aim at 1,000 and of clients that never pause. */
    paced: Record<"without" | "with", number[]>;
    flatOut: Record<"without" | "with", number[]>;
    mostSecondsBehind: number;
    databaseMegabytes: number;
    keeperMegabytes: number;
    replaySeconds: number;
    keysRestore: { seconds: number; megabytes: number };
}

/** A local cluster with a Keeper. */
class Kept {
    readonly admin: Admin;
    readonly writer: Connection;
    private readonly archive: Archive;

    constructor(
        private readonly home: string,
        private readonly kit: KeeperKit,
        readonly flags: string[],
    ) {
        const { nodes, identity, backup, spec, status } = kit;
        if (!backup) throw new Error("The keeper does not back up.");
        const address = addressOf(nodes[0]?.clientUrl ?? "");
        [this.admin, this.writer] = [new Admin(address, identity), new Connection(address, identity)];
        this.archive = new Archive(backup, { ...spec, token: identity.token, clusterId: status.clusterId ?? "" });
    }

    stopKeeper(): Promise<void> {
        return eraseLocal(this.home);
    }

    /** Under a new name it takes a snapshot at once. */
    startKeeper(name = this.kit.name): Promise<void> {
        return installLocal(this.home, JSON.stringify({ ...this.kit, name }), true);
    }

    async keeperPeak(): Promise<number> {
        const statuses = (await processTable().find(kitOf(this.home))).map((pid) =>
            readFileSync(`/proc/${pid}/status`, "utf8"),
        );
        return statuses.reduce((sum, status) => sum + megabytesOf(/VmHWM:\s+(\d+)/.exec(status)?.[1]), 0);
    }

    /** The last revision in the store, or `from`. */
    async saved(from: number): Promise<number> {
        return (await (await this.archive.changes()).list(from)).at(-1)?.last ?? from;
    }

    async caughtUp(): Promise<number> {
        const revision = await this.admin.keys.revision();
        await eventually(async () => (await this.saved(revision - 1)) >= revision);
        return revision;
    }

    async newestSnapshot(): Promise<string> {
        return `s3://bench/${(await this.archive.list("scheduled"))[0]?.name ?? ""}`;
    }
}

const megabytesOf = (kibibytes: string | undefined): number => (Number(kibibytes) * 1024) / 1e6;

async function eventually(condition: () => Promise<boolean>): Promise<void> {
    if (!(await until(condition, 900_000, 250))) throw new Error("The store has not caught up.");
}

function withKept<Result>(size: number, use: (kept: Kept) => Promise<Result>): Promise<Result> {
    return inWorkspace((folder) =>
        withS3(folder, async (s3) => {
            const { generateIdentity, identityToRecipient } = await import("age-encryption");
            const [identity, keyFile] = [await generateIdentity(), join(folder, "key")];
            writeFileSync(keyFile, identity);
            const backup = { s3, every: "1d", continuous: true, encryptTo: await identityToRecipient(identity) };
            const stack = await BenchStack.create(folder);
            const args = `backup: ${JSON.stringify(backup)}, settings: { "quota-backend-bytes": 8e9, "auto-compaction-retention": "0" }`;
            await stack.cluster(size, { args, after: 'new etcd.Keeper("main", { cluster });' }).up();
            const nodes = join(folder, "nodes");
            const home = join(nodes, readdirSync(nodes).find((name) => name.startsWith("etcd-keeper-")) ?? "none");
            const kit = JSON.parse(readFileSync(kitOf(home), "utf8")) as KeeperKit;
            const kept = new Kept(home, kit, ["--kit", await stack.saveKit(), "--identity", keyFile, "--yes"]);
            return use(kept).finally(() => {
                kept.admin.close();
                kept.writer.close();
                return kept.stopKeeper();
            });
        }),
    );
}

/** Each client waits for its reply, and then for `pauseMs`. Returns the writes a second. */
async function load({ admin }: Kept, pauseMs: number, seconds = LOAD.seconds): Promise<number> {
    const end = performance.now() + seconds * 1000;
    let count = 0;
    const client = async (): Promise<void> => {
        while (performance.now() < end) {
            await admin.put(`/load/${count++ % 10_000}`, randomBytes(LOAD.valueBytes / 2).toString("hex"));
            if (pauseMs > 0) await sleep(pauseMs);
        }
    };
    await Promise.all(Array.from({ length: LOAD.clients }, client));
    return count / seconds;
}

async function underLoad(kept: Kept): Promise<Pick<BackupCosts, "paced" | "flatOut" | "mostSecondsBehind">> {
    await kept.stopKeeper();
    await sleep(SETTLE_MS);
    let pauseMs = 10;
    for (let turn = 0; turn < 3; turn++)
        pauseMs += 1000 * LOAD.clients * (1 / LOAD.perSecond - 1 / (await load(kept, Math.round(pauseMs), 2)));
    pauseMs = Math.round(pauseMs);

    const costs: Pick<BackupCosts, "paced" | "flatOut"> = {
        paced: { without: [], with: [] },
        flatOut: { without: [], with: [] },
    };
    for (let round = 0; round < ROUNDS; round++) {
        for (const arm of ["without", "with"] as const) {
            if (arm === "without") await kept.stopKeeper();
            else await kept.startKeeper().then(() => kept.caughtUp());
            costs.paced[arm].push(await load(kept, pauseMs));
            costs.flatOut[arm].push(await load(kept, 0, LOAD.seconds / 2));
        }
    }

    let [saved, mostSecondsBehind] = [await kept.caughtUp(), 0];
    const readings = [{ revision: saved, at: performance.now() }];
    const [loading, end] = [load(kept, pauseMs, 20), performance.now() + 20_000];
    while (performance.now() < end) {
        readings.push({ at: performance.now(), revision: await kept.admin.keys.revision() });
        saved = await kept.saved(saved);
        // The oldest write that the store lacks came after this reading.
        const since = readings.findLast(({ revision }) => revision <= saved)?.at ?? NaN;
        mostSecondsBehind = Math.max(mostSecondsBehind, (performance.now() - since) / 1000);
        await sleep(200);
    }
    await loading;
    return { ...costs, mostSecondsBehind };
}

async function command(kept: Kept, ...args: string[]): Promise<BackupCosts["keysRestore"] & { output: string }> {
    const peak = "data:text/javascript,process.on('exit',()=>console.log(process.resourceUsage().maxRSS))";
    const began = performance.now();
    const { stdout } = await promisify(execFile)(process.execPath, ["--import", peak, COMMAND, ...kept.flags, ...args]);
    return {
        seconds: (performance.now() - began) / 1000,
        megabytes: megabytesOf(/(\d+)\n$/.exec(stdout)?.[1]),
        output: stdout,
    };
}

async function whenLarge(kept: Kept): Promise<Omit<BackupCosts, "paced" | "flatOut" | "mostSecondsBehind">> {
    const { admin, writer } = kept;
    let written = 0;
    const client = async (): Promise<void> => {
        while (written < LARGE.changes) {
            const keys = Array.from({ length: LARGE.perTransaction }, () => `/team/${written++ % LARGE.keys}`);
            await writer.kv.txn(
                {
                    success: keys.map((key) => ({
                        request_put: { key: Buffer.from(key), value: randomBytes(LARGE.valueBytes) },
                    })),
                },
                { deadline: Date.now() + 60_000 },
            );
        }
    };
    await Promise.all(Array.from({ length: 8 }, client));
    const revision = await kept.caughtUp();
    const whileStreaming = await kept.keeperPeak();
    const replayed = await command(kept, "snapshot", "verify", "--at", String(revision));
    if (!replayed.output.includes(`${LARGE.keys} keys`))
        throw new Error(`The replay has gone wrong: ${replayed.output}`);

    const before = await kept.newestSnapshot();
    await kept.startKeeper("another");
    await eventually(async () => (await kept.newestSnapshot()) !== before);
    await command(kept, "ctl", "--", "del", "--prefix", "/team/", "--command-timeout=1m");
    await kept.caughtUp();
    const keeperMegabytes = Math.max(whileStreaming, await kept.keeperPeak());
    const databaseMegabytes = (await admin.status()).size / 1e6;

    const { output, ...keysRestore } = await command(
        kept,
        "keys",
        "restore",
        "--prefix",
        "/team/",
        "--from",
        await kept.newestSnapshot(),
    );
    if (!output.includes(`deleted ${LARGE.keys} keys`)) throw new Error(`The restore has gone wrong: ${output}`);
    return { databaseMegabytes, keeperMegabytes, replaySeconds: replayed.seconds, keysRestore };
}

void (async () => {
    const costs: BackupCosts = { ...(await withKept(3, underLoad)), ...(await withKept(1, whenLarge)) };
    console.log(JSON.stringify(costs));
})();
