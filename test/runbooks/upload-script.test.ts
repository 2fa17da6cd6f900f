import { execFile, execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { Archive } from "../../backups/archive";
import { namePrefixOf, type Origin } from "../../backups/names";
import { openStore } from "../../backups/open-store";
import { uploadFiles } from "../../backups/job/upload-script";
import type { S3Location } from "../../spec/parts/backup";
import { startProxy } from "../support/clients/network";
import { DOMAIN, startS3, type S3 } from "../support/backups/s3";
import { errorOf, objectLockOn, refusingPathStyle, REGION, startFront } from "../support/backups/s3-front";
import { scratchFolder, type Cleanup } from "../support/system/scratch";
import { ROOT } from "../support/stack";

const ORIGIN: Origin = { slug: "main", token: "0123abcd4567", stack: "shop.prod", clusterId: "c1d" };
const DATABASE = randomBytes(3 * 2 ** 20);
const SNAPSHOT = Buffer.concat([DATABASE, createHash("sha256").update(DATABASE).digest()]);

const nameOf = (year: number, change: Partial<Origin> = {}, occasion = "scheduled") =>
    `${namePrefixOf({ ...ORIGIN, ...change })}${year}0101T000000000Z-${occasion}.db`;

const namesIn = async (s3: S3) => (await s3.list()).map((url) => url.split(s3.location.prefix)[1]).sort();

async function upload(
    context: Cleanup,
    s3: S3Location,
    { keep = 14, path = process.env.PATH, shell = "sh", http_proxy = "" } = {},
) {
    const folder = scratchFolder(context);
    for (const [name, content] of Object.entries({ ...uploadFiles(s3, ORIGIN, keep), "it's $a.db": SNAPSHOT }))
        writeFileSync(join(folder, name), content);
    const args = [join(folder, "upload.sh"), join(folder, "it's $a.db")];
    return new Promise<{ failed: boolean; output: string; saved?: string }>((resolve) =>
        execFile(shell, args, { env: { PATH: path, http_proxy } }, (error, stdout, stderr) =>
            resolve({ failed: error !== null, output: stdout + stderr, saved: /^Saved .*\/(.*)$/m.exec(stdout)?.[1] }),
        ),
    );
}

describe("the upload script", () => {
    test("fails on a wrong region, and names the right one", async (context) => {
        const front = await startFront(context, await startS3(context));
        const redirected = await upload(context, { ...front.location, region: "us-west-2" });
        expect(redirected).toMatchObject({ failed: true, saved: undefined });
        expect(redirected.output).toMatch(/301 PermanentRedirect.*Set backup.s3.region to "eu-west-1"/);

        front.answer = () => errorOf(400, "AuthorizationHeaderMalformed", "<Region>garage</Region>");
        expect((await upload(context, front.location)).output).toContain(`region garage, and not in ${REGION}`);
    });

    test("signs the KMS key into an upload, and into no other request", async (context) => {
        const s3 = await startS3(context);
        const front = await startFront(context, s3);
        const asked: string[] = [];
        front.answer = ({ method, headers }) =>
            void asked.push(`${method} ${headers["x-amz-server-side-encryption-aws-kms-key-id"]}`);
        await upload(context, { ...front.location, kmsKeyId: "alias/etcd" });
        expect(asked).toEqual(["GET undefined", "PUT alias/etcd"]);
        // The server checks the signature first, and then finds that it has no KMS.
        const { output } = await upload(context, { ...s3.location, kmsKeyId: "alias/etcd" });
        expect(output).toMatch(/Could not upload .*HTTP 500/);
    });

    test("takes only a 2xx for success in a list, a put and a delete, and gives S3's code", async (context) => {
        const s3 = await startS3(context);
        const front = await startFront(context, s3);
        await s3.put([nameOf(2001)]);
        for (const [method, what] of Object.entries({ GET: "list", PUT: "upload", DELETE: "delete" })) {
            for (const [status, code] of [[307, "TemporaryRedirect"] as const, [403, "AccessDenied"] as const]) {
                front.answer = (request) => (request.method === method ? errorOf(status, code) : undefined);
                const { failed, output, saved } = await upload(context, front.location, { keep: 1 });
                expect.soft(failed, `${method} ${status}`).toBe(true);
                expect.soft(output).toMatch(new RegExp(`Could not ${what} s3://backups/.*HTTP ${status} ${code}`));
                expect.soft(saved !== undefined).toBe(method === "DELETE");
            }
        }
        expect(await namesIn(s3)).toContain(nameOf(2001));

        front.answer = () => ({ status: 200, body: "<html>Log in</html>" });
        expect(await upload(context, front.location)).toMatchObject({ failed: true, saved: undefined });
        const wrongKey = await upload(context, { ...s3.location, secretAccessKey: "wrong" });
        expect(wrongKey.output).toContain("HTTP 403 SignatureDoesNotMatch");
    });

    test("uploads to a bucket with Object Lock, and prunes past a snapshot that is still locked", async (context) => {
        const s3 = await startS3(context);
        const front = await startFront(context, s3);
        await s3.put([nameOf(2001), nameOf(2002)]);
        front.answer = objectLockOn(nameOf(2002));
        const { failed, output, saved } = await upload(context, front.location, { keep: 1 });
        expect(failed, output).toBe(false);
        expect(await namesIn(s3)).toEqual([nameOf(2002), saved]);
    });

    test("puts the bucket into the host name with `forcePathStyle: false`, which it advises", async (context) => {
        const s3 = await startS3(context);
        const front = await startFront(context, s3);
        await s3.put([nameOf(2001)]);
        front.answer = refusingPathStyle;
        // The proxy finds the names, so curl asks no name server.
        const options = { keep: 1, http_proxy: (await startProxy(context)).address };
        const location = { ...front.location, endpoint: front.location.endpoint.replace("127.0.0.1", DOMAIN) };
        expect((await upload(context, location, options)).output).toContain("Set backup.s3.forcePathStyle to false");
        const { saved, output } = await upload(context, { ...location, forcePathStyle: false }, options);
        expect(await namesIn(s3), output).toEqual([saved]);
    });

    test.for(process.env.OLD_CURL_VERSIONS!.split(" "))("lands a snapshot with curl %s", async (version, context) => {
        await promisify(execFile)(join(ROOT, "tools/install"), ["old-curl"]);
        const path = `${process.env.PULUMI_ETCD_TOOLS}/curl-${version}/bin:${process.env.PATH}`;
        expect(execFileSync("curl", ["--version"], { env: { PATH: path } }).toString()).toContain(`curl ${version} `);
        const s3 = await startS3(context);
        await s3.put([nameOf(2001)]);

        const { failed, output, saved } = await upload(context, s3.location, { keep: 1, path });
        expect(failed, output).toBe(false);
        expect(await namesIn(s3)).toEqual([saved]);
        const stored = await buffer(await (await openStore({ s3: s3.location })).open(saved!));
        expect(stored.equals(SNAPSHOT)).toBe(true);
    });

    test("signs with a long and awkward secret, which is in no command line", async (context) => {
        const secret = `marker-s3 'ü' \\n %s ${"long".repeat(20)}`;
        const s3 = await startS3(context, undefined, secret);
        // These are all the programs that it finds.
        const path = scratchFolder(context);
        const where = (program: string) =>
            execFileSync("sh", ["-c", `command -v ${program}`])
                .toString()
                .trim();
        for (const program of "base64 curl cut date dirname grep head md5sum od sed sha256sum sort tail tr wc".split(
            " ",
        )) {
            const script = `#!/bin/sh\nprintf '%s\\n' "${program} $*" >>'${path}/log'\nexec ${where(program)} "$@"\n`;
            writeFileSync(join(path, program), script, { mode: 0o755 });
        }
        for (const shell of ["sh", "bash"]) {
            const { failed, output } = await upload(context, s3.location, { path, shell: where(shell) });
            expect(failed, output).toBe(false);
        }
        const log = readFileSync(join(path, "log"), "utf8");
        expect(log).toMatch(/^curl .* -T /m);
        expect(log).not.toMatch(/marker-s3|tester|[\da-f]{64}/);
    });

    test("counts by token and cluster id under any name, and takes names with no id for the oldest", async (context) => {
        const s3 = await startS3(context);
        const others = [
            nameOf(2001, { clusterId: "dead" }),
            nameOf(2999, { clusterId: "dead" }),
            nameOf(2001, { clusterId: "1c1d" }),
            nameOf(2001, { token: "ffffffff" }),
            nameOf(2001, { token: "ffffffff", stack: undefined }),
            nameOf(2001, {}, "manual"),
            `below/${nameOf(2001)}`,
        ];
        const newestFirst = [
            nameOf(2999),
            nameOf(2004, { slug: "a-former-name" }),
            nameOf(2003, { slug: "z", stack: "other_project.dev" }),
            nameOf(2002),
            nameOf(2998, { slug: "a", stack: undefined }),
            nameOf(2001, { stack: undefined }),
        ];
        await s3.put([...others, ...newestFirst]);
        const archive = new Archive({ s3: s3.location, keep: 1 }, ORIGIN);
        expect((await archive.list("scheduled")).map(({ name }) => name)).toEqual(newestFirst);

        const store = await openStore({ s3: s3.location });
        for (const keep of [6, 5, 3, 1]) {
            const { saved } = await upload(context, s3.location, { keep });
            expect(await namesIn(s3)).toEqual([...others, ...newestFirst.slice(0, keep - 1), saved].sort());
            await store.delete(saved!);
        }
    });

    test("prunes in a folder of over 1,000 objects", async (context) => {
        const s3 = await startS3(context);
        // A page ends on each kind of name.
        const others = Array.from({ length: 1000 }, (_, index) => [
            `a & <b> +=%'ü" ${index}.db`,
            nameOf(1000 + index, { clusterId: "b" }),
        ]).flat();
        await s3.put([...others, nameOf(2001, { slug: "a" }), nameOf(2002), nameOf(2003, { slug: "z" })]);
        const { saved, output } = await upload(context, s3.location, { keep: 2 });
        expect(await namesIn(s3), output).toEqual([...others, nameOf(2003, { slug: "z" }), saved].sort());
    });
});
