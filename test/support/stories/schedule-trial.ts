// The same steps on pods and on machines.
import { expect } from "vitest";
import { followAdvice } from "../advice";
import { expectNoSecrets } from "../checks/secrets";
import type { S3 } from "../backups/s3";
import { errorOf, startFront } from "../backups/s3-front";
import type { Cleanup } from "../system/scratch";
import { UP, type Stack } from "../stack";

/** `declare` writes the program, with these arguments and this many members. */
export async function tryTheSchedule(
    context: Cleanup,
    stack: Stack,
    s3: S3,
    declare: (args: string, size: number) => void,
) {
    const front = await startFront(context, s3);
    const schedule = (change: object = {}, size = 2) => {
        const backup = { s3: { ...front.location, ...change }, every: "1d" };
        declare(`backup: ${JSON.stringify(backup)}`, size);
        return stack;
    };
    const count = async () => (await s3.list("scheduled")).length;

    const isUpload = ({ method, url }: { method?: string; url?: string }) =>
        method === "PUT" && url!.endsWith("-scheduled.db");

    await followAdvice("backup-job-failed", {
        meet: async () => Promise.reject(new Error(await schedule({ region: "us-west-2" }).fails(...UP))),
        advice: /`backup.every` failed[^]*301 PermanentRedirect.*not in us-west-2\. Set backup.s3.region to "(.*?)"/,
        async follow([, region]) {
            expect(await count()).toBe(0);
            // A server that takes the upload and keeps nothing.
            front.answer = (request) => (isUpload(request) ? { status: 200 } : undefined);
            expect(await schedule({ region }).fails(...UP)).toMatch(/there is no new snapshot at s3:[^]*Saved s3:/);
            front.answer = () => undefined;
            await stack.up();
        },
        // The job has taken it from the cluster.
        expectHealthy: async () => expect(await count()).toBe(1),
    });

    await stack.ok("preview", "--diff", "--expect-no-changes");
    await schedule({}, 3).up();
    expect(await count()).toBe(1);

    front.answer = (request) => (isUpload(request) ? errorOf(403, "AccessDenied") : undefined);
    expect(await schedule({ prefix: "closed" }, 3).fails(...UP)).toContain("HTTP 403 AccessDenied");
    stack.env.PULUMI_ETCD_SKIP_BACKUP = "true";
    expect(await schedule({}, 3).ok(...UP)).toContain("`backup.every` was not tried");
    delete stack.env.PULUMI_ETCD_SKIP_BACKUP;
    front.answer = () => undefined;
    await stack.up();
    expect(await count()).toBe(2);

    expectNoSecrets(stack, "marker-s3");
    expect(stack.state() + stack.transcript).not.toContain(Buffer.from("marker-s3").toString("hex"));
    await stack.destroy();
}

/** The job logs in by password, with TLS and without, and follows a rotation. `declare` writes a program with one member. */
export async function tryTheScheduleByPassword(stack: Stack, s3: S3, declare: (args: string) => void) {
    const backup = JSON.stringify({ s3: s3.location, every: "1d" });
    let taken = 0;
    for (const tls of [true, false]) {
        for (const rotation of tls ? ["", 'rotatePasswords: { root: "1" }'] : [""]) {
            declare(`tls: ${tls}, auth: true, login: "password", backup: ${backup}, ${rotation}`);
            await stack.ok(...UP, "--diff");
            expect(await s3.list("scheduled")).toHaveLength(++taken);
        }
        const { stdout } = await stack.start("stack", "export", "--show-secrets").ended;
        const passwords = [...stdout.matchAll(/"(?:own|client)\W+([\da-f]{48})/g)].map(([, password]) => password);
        expect(passwords).not.toEqual([]);
        expectNoSecrets(stack, ...passwords);
        await stack.destroy();
    }
}
