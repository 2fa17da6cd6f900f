// A keeper that backs up a Bed's real etcd. It is the bundle that ships, in a process that a test can kill.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { IKeyValue } from "etcd3";
import { Archive } from "../../backups/archive";
import { findMoment } from "../../backups/changes/moment";
import { replay } from "../../backups/changes/replay";
import { bundle, nodeFlagsOf } from "../../drivers/keeper/program";
import { readDatabaseFacts } from "../../etcd/database/facts";
import { withPrivateMember } from "../../etcd/database/private-member";
import type { KeyValue } from "../../etcd/database/records";
import { checkSnapshot, restoreSnapshot } from "../../etcd/database/restore";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import type { LogEntry } from "../../keeper/reporter";
import type { KeeperOptions } from "../../spec/keeper-kit";
import type { Backup } from "../../spec/parts/backup";
import type { Moment } from "../../spec/parts/moment";
import { kitFor } from "../keeper/bed";
import { Bed, type RunOptions } from "../support/bed";
import { until } from "../support/system/waiting";
import type { Cleanup } from "../support/system/scratch";
import { ageKey, revisionOf } from "../support/backups/keeper";

export const shell = (script: string, cwd: string) =>
    execFileSync("sh", ["-ec", script], { cwd, encoding: "utf8", stdio: "pipe" });

const rowOf = ({ key, value, lease, createRevision, modRevision, version }: KeyValue) =>
    [key.toString("latin1"), value.toString("base64"), lease, createRevision, modRevision, version].join(" ");
const rowOfEtcd = (kv: IKeyValue) =>
    [
        kv.key.toString("latin1"),
        kv.value.toString("base64"),
        kv.lease,
        kv.create_revision,
        kv.mod_revision,
        kv.version,
    ].join(" ");

export class BackupBed {
    keys: string[] | undefined;

    private constructor(
        private readonly context: Cleanup,
        readonly bed: Bed,
        private readonly names: string,
    ) {}

    /** Without `s3`, the store is a folder. */
    static async running(
        context: Cleanup,
        names: string,
        {
            backup = {},
            encrypted = false,
            ...options
        }: Omit<RunOptions, "backup"> & { backup?: Partial<Backup>; tls?: boolean; encrypted?: boolean } = {},
    ) {
        const bed = await Bed.create(context, { slug: "main", stack: "shop.prod", isBackupByKeeper: true, ...options });
        const made = new BackupBed(context, bed, names);
        const key = encrypted ? await ageKey(bed.folder) : undefined;
        made.keys = key?.keys;
        const place = backup.s3 ? {} : { directory: join(bed.folder, "my backups") };
        await made.configure({
            ...place,
            keep: 14,
            everyMinutes: 1440,
            continuous: true,
            encryptTo: key && [key.recipient],
            ...backup,
        });
        return made;
    }

    async configure(backup: Backup) {
        this.bed.defaults.backup = backup;
        await this.bed.up(this.names);
    }

    get backup() {
        return this.bed.defaults.backup!;
    }

    get archive() {
        const { bed } = this;
        return new Archive(this.backup, {
            slug: "main",
            stack: "shop.prod",
            token: bed.identity.token,
            clusterId: bed.clusterId!,
        });
    }

    async segments() {
        return (await this.archive.changes()).list();
    }

    /** It has only the duty `backup`, and can reach no metadata service. */
    startKeeper(options: Partial<KeeperOptions> & { backup?: Backup } = {}) {
        const folder = mkdtempSync(join(this.bed.folder, "keeper-"));
        const kit = {
            ...kitFor(this.bed, { duties: ["backup"], ...options }),
            ...(options.backup && { backup: options.backup }),
        };
        writeFileSync(join(folder, "keeper.cjs"), bundle("local"));
        writeFileSync(join(folder, "kit.json"), JSON.stringify(kit));
        const env = { PATH: process.env.PATH, HOME: folder, AWS_EC2_METADATA_DISABLED: "true" };
        const child = spawn(process.execPath, [...nodeFlagsOf(true), "keeper.cjs", "kit.json"], {
            cwd: folder,
            env,
            stdio: ["ignore", "pipe", "inherit"],
        });
        const log: LogEntry[] = [];
        createInterface(child.stdout).on("line", (line) => log.push(JSON.parse(line)));
        const ended = once(child, "close");
        const stop = (signal: NodeJS.Signals = "SIGTERM") => (child.kill(signal), ended);
        this.context.onTestFinished(async ({ task }) => {
            await stop("SIGKILL");
            if (task.result?.state === "fail") console.log(log.map((entry) => JSON.stringify(entry)).join("\n"));
        });
        const told = (pattern: RegExp) => log.map(({ message }) => message).filter((message) => pattern.test(message));
        const tells = (pattern: RegExp, times = 1) =>
            until(`the keeper has logged ${pattern}`, () => told(pattern)[times - 1], 200_000);
        return { stop, told, tells };
    }

    /** Returns a revision and a time, once the store has all up to both. */
    async caughtUp() {
        const [time, revision] = [Date.now(), await this.bed.ask("a", revisionOf)];
        const hasIt = async () =>
            (await this.segments()).some(({ last, until: end }) => last >= revision && end >= time);
        await until(`the store has revision ${revision}`, hasIt, 120_000, 250);
        return { revision, time: new Date(time).toISOString() };
    }

    find(at: Moment, from?: string) {
        return findMoment({ at, from, backup: this.backup, token: this.bed.identity.token, keys: this.keys });
    }

    /** What etcd itself returns at that revision. */
    liveAt(revision: number) {
        return this.bed.ask("a", async (etcd) =>
            (await etcd.getAll().prefix("/").revision(revision).exec()).kvs.map(rowOfEtcd),
        );
    }

    /** What a new etcd returns, once it has started on the restored data, with the lengths of those of the leases that it has. */
    async restoredAt(at: Moment, { from, leases = [] }: { from?: string; leases?: string[] } = {}) {
        const moment = await this.find(at, from);
        const folder = mkdtempSync(join(this.bed.folder, "restored-"));
        const source = { from: moment.from, backup: this.backup, keys: this.keys, limit: 2 ** 30 };
        const [file, data] = [await replay(source, moment.revision, join(folder, "db")), join(folder, "data")];
        const url = "https://127.0.0.1:1";
        const member = {
            name: "scratch",
            peerUrl: url,
            clientUrl: url,
            version: this.bed.defaults.version ?? DEFAULT_VERSION,
        };
        await restoreSnapshot(await checkSnapshot(file, member.version), data, {
            ...member,
            token: "scratch",
            revision: 0n,
        });
        // A short lease may expire as soon as etcd runs.
        const { revision } = await readDatabaseFacts(join(data, "member/snap/db"));
        const result = { ...moment, rows: [] as string[], ttls: [] as (number | undefined)[] };
        await withPrivateMember(data, member, async (admin) => {
            for await (const kv of admin.keys.under(Buffer.from("/"), Number(revision))) result.rows.push(rowOf(kv));
            result.ttls = await Promise.all(leases.map((lease) => admin.keys.ttlOf(lease)));
        });
        rmSync(folder, { recursive: true });
        return result;
    }
}
