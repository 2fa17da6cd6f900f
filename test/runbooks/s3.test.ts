import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { Archive } from "../../backups/archive";
import { fetchSource } from "../../backups/source";
import { overdueNotice } from "../../dynamic-providers/backups/backup-checks";
import { startS3 } from "../support/backups/s3";
import { scratchFolder } from "../support/scratch";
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
        const archive = new Archive(backup, ORIGIN);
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

    test("keeps the snapshots of a restored cluster apart from those of a custom platform's job that outlived the old one", async (context) => {
        const [stack, s3] = await Promise.all([Stack.create(context), startS3(context)]);
        stack.platform = `{ setUp: (given) => Object.assign(${stack.platform}.setUp(given), { scheduleBackups(job) { files = job.files; } }) }`;
        const deploy = async (more = "") => {
            const backup = JSON.stringify({ s3: s3.location, keep: 1, every: "1h" });
            const code = { before: "let files;", after: "module.exports.files = files;" };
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
