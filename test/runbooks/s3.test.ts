import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { Archive } from "../../backups/archive";
import { uploadFiles } from "../../backups/job/upload-script";
import { fetchSource } from "../../backups/source";
import { overdueNotice } from "../../dynamic-providers/backups/backup-checks";
import { followAdvice } from "../support/advice";
import { resolveToLoopback, setProxyVariables, startProxy } from "../support/clients/network";
import { SNAPSHOT_OF_3_3, zipOf } from "../support/backups/packing";
import { DOMAIN, startS3 } from "../support/backups/s3";
import { errorOf, objectLockOn, refusingPathStyle, startFront } from "../support/backups/s3-front";
import { Bed } from "../support/bed";
import { scratchFolder } from "../support/system/scratch";
import { Stack, type Outputs } from "../support/stack";
import { surviveTheWorstDay } from "../support/stories/worst-day";

async function* content(megabytes: number, failure?: string) {
    for (let count = 0; count < megabytes; count++) yield Buffer.alloc(2 ** 20, count);
    if (failure) throw new Error(failure);
}

const ORIGIN = { slug: "main", token: "0123abcd", stack: "test.test", clusterId: "c1d" };
const quietly = { warn: expect.unreachable };

describe("S3", () => {
    test("shows a snapshot only when it is whole, keeps the last good one, and tells when one is overdue", async (context) => {
        const s3 = await startS3(context);
        const backup = { s3: s3.location, keep: 1, everyMinutes: 60 };
        // With a schedule, the snapshots of one period would count as one.
        const archive = new Archive({ s3: s3.location, keep: 1 }, ORIGIN);
        const state = {
            data: { backup, slug: ORIGIN.slug, stack: ORIGIN.stack },
            identity: { token: ORIGIN.token },
            clusterId: ORIGIN.clusterId,
            scheduledSince: Date.now() - 3 * 3600_000,
        };
        expect(await overdueNotice(state as never)).toContain("overdue: one is due every 60 min, and there is none");

        const manual = await archive.save("manual", content(1), quietly);
        await archive.save("scheduled", content(1), quietly);
        const good = await archive.save("scheduled", content(20), quietly);
        for (const megabytes of [1, 20])
            await expect(archive.save("scheduled", content(megabytes, "cut"), quietly)).rejects.toThrow(
                "was not written: cut",
            );
        expect(await s3.list()).toEqual([manual, good]);

        const missing = new Archive({ s3: { ...s3.location, bucket: "missing" }, keep: 1 }, ORIGIN);
        await expect(missing.save("manual", content(1), quietly)).rejects.toThrow('there is no bucket "missing"');
        await expect(fetchSource({ from: "s3://backups/none.db", backup, limit: 1e6 }, "/dev/null/x")).rejects.toThrow(
            "there is no such object",
        );

        expect(await overdueNotice(state as never)).toBeUndefined();
        // Only ours, for S3 refuses a request from a clock that is wrong.
        const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 150_000);
        context.onTestFinished(() => now.mockRestore());
        backup.everyMinutes = 1;
        expect(await overdueNotice(state as never)).toMatch(/overdue: .* the newest is from 20/);
    });

    test("with Object Lock takes a snapshot in one part or in many, and is pruned past a locked one", async (context) => {
        const s3 = await startS3(context);
        const front = await startFront(context, s3);
        const archive = new Archive({ s3: s3.location, keep: 2 }, ORIGIN);
        await archive.save("destroy", content(1), quietly);
        const locked = await archive.save("destroy", content(1), quietly);
        front.answer = objectLockOn(locked.split("/").at(-1)!);

        const guarded = new Archive({ s3: front.location, keep: 1 }, ORIGIN);
        for (const megabytes of [1, 20]) {
            const saved = await guarded.save("destroy", content(megabytes), quietly);
            expect(await s3.list()).toEqual([locked, saved]);
        }

        front.answer = ({ method }) => (method === "DELETE" ? errorOf(403, "AccessDenied") : undefined);
        const warn = vi.fn();
        await guarded.save("destroy", content(1), { warn });
        expect(warn.mock.calls[0][0]).toMatch(/could not be deleted: .*HTTP 403 AccessDenied/);
    });

    test("is reached through the proxy, unless NO_PROXY covers it", async (context) => {
        const [s3, proxy] = await Promise.all([startS3(context), startProxy(context)]);
        resolveToLoopback(context);
        const backup = { s3: { ...s3.location, endpoint: s3.location.endpoint.replace("127.0.0.1", DOMAIN) }, keep: 1 };
        const archive = new Archive(backup, ORIGIN);
        setProxyVariables(context, { HTTP_PROXY: proxy.address, NO_PROXY: "test" });
        const direct = await archive.save("manual", content(1), quietly);
        expect(proxy.asked).toEqual([]);

        setProxyVariables(context, { HTTP_PROXY: proxy.address });
        const proxied = await archive.save("manual", content(20), quietly);
        expect(await s3.list()).toEqual([direct, proxied]);
        // The upload's start, its three parts and its end.
        expect(proxy.asked).toHaveLength(5);
    });

    test("is read in ranges for a snapshot in a zip", async (context) => {
        const s3 = await startS3(context);
        await s3.put(["k3s.zip"], zipOf({ state: "{}", snapshot: SNAPSHOT_OF_3_3 }));
        const source = { from: "s3://backups/etcd/prod/k3s.zip", backup: { s3: s3.location, keep: 1 }, limit: 1e6 };
        const file = await fetchSource(source, join(scratchFolder(context), "db"));
        expect(readFileSync(file).equals(SNAPSHOT_OF_3_3)).toBe(true);
    });

    test("that refuses path style works as advised, and an overdue snapshot comes once its job is fixed", async (context) => {
        const [s3, bed] = await Promise.all([startS3(context), Bed.running(context, "a")]);
        const front = await startFront(context, s3);
        front.answer = refusingPathStyle;
        resolveToLoopback(context);
        setProxyVariables(context, {});
        const named = { ...front.location, endpoint: front.location.endpoint.replace("127.0.0.1", DOMAIN) };
        await followAdvice("unusable-store", {
            meet: () => bed.up("a", { backup: { s3: named, keep: 1 } }),
            advice: /Set `backup.s3.forcePathStyle` to false/,
            follow: () => bed.up("a", { backup: { s3: { ...named, forcePathStyle: false }, keep: 1 } }),
            expectHealthy: () => bed.expectHealthy("a"),
        });
        expect(await s3.list("initial")).toHaveLength(1);

        const data = { ...ORIGIN, backup: { s3: s3.location, keep: 1, everyMinutes: 60 } };
        const state = { ...ORIGIN, data, identity: ORIGIN, scheduledSince: 0 } as never;
        const runJob = async (secretAccessKey: string) => {
            const files = uploadFiles({ ...s3.location, secretAccessKey }, ORIGIN, 1);
            for (const [name, text] of Object.entries(files)) writeFileSync(join(bed.folder, name), text);
            await bed.etcdctl("a", "etcdctl snapshot save db");
            await promisify(execFile)("sh", ["upload.sh", "db"], { cwd: bed.folder });
        };
        await expect(runJob("revoked")).rejects.toThrow("SignatureDoesNotMatch");
        await followAdvice("backup-overdue", {
            meet: async () => Promise.reject(new Error(await overdueNotice(state))),
            advice: /Read the log .* and fix what it reports/,
            follow: () => runJob(s3.location.secretAccessKey),
            expectHealthy: () => bed.expectHealthy("a"),
        });
        expect(await overdueNotice(state)).toBeUndefined();
    });

    test("keeps the snapshots of a restored cluster apart from those of a custom platform's job that outlived the old one", async (context) => {
        const [stack, s3] = await Promise.all([Stack.create(context), startS3(context)]);
        stack.platform = `{ setUp: (given) => Object.assign(${stack.platform}.setUp(given), { scheduleBackups(job) { give(job.files); } }) }`;
        const deploy = async (more = "") => {
            const backup = JSON.stringify({ s3: s3.location, keep: 1, every: "1h" });
            const code = {
                before: "let give; const files = new Promise((resolve) => (give = resolve));",
                after: "module.exports.files = files;",
            };
            const outputs = await stack.declare(`size: 1, tls: false, backup: ${backup}, ${more}`, code).up();
            const { files, clientUrls, clusterId } = outputs as Outputs & { files: Record<string, string> };
            const cwd = scratchFolder(context);
            for (const name of ["upload.sh", "curl.conf"]) writeFileSync(join(cwd, name), files[name]);
            await promisify(execFile)("etcdctl", ["--endpoints", clientUrls[0], "snapshot", "save", "db"], { cwd });
            return { clusterId, runJob: () => promisify(execFile)("sh", ["upload.sh", "db"], { cwd }) };
        };

        const old = await deploy();
        await old.runJob();
        const live = await deploy(`restore: { from: "${(await s3.list("scheduled"))[0]}" }`);
        await live.runJob();
        await old.runJob();
        const names = await s3.list("scheduled");
        expect(names).toHaveLength(2);
        for (const { clusterId } of [old, live])
            expect(names).toContainEqual(expect.stringContaining(`-${clusterId}-`));
        await stack.destroy();
    });

    test("holds the snapshots of a restore, a recovery and a destroy", async (context) => {
        const [stack, s3] = await Promise.all([Stack.create(context), startS3(context)]);
        await surviveTheWorstDay(stack, s3, {
            crash: (member) => stack.kill(member),
            wipe: (member) =>
                stack.kill(member).then(() => rmSync(join(stack.folderOf(member), "data"), { recursive: true })),
        });
    });
});
