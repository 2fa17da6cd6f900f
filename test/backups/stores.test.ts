import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { fetchSource } from "../../backups/source";
import { startLogins } from "../support/backups/logins";
import { startS3 } from "../support/backups/s3";
import { errorOf, startFront } from "../support/backups/s3-front";
import { codeUnder } from "../support/docs";
import { until } from "../support/system/waiting";
import { ageKey } from "../support/backups/keeper";
import { BackupBed, shell } from "./bed";

const SAVED = /Saved a snapshot/;

describe.concurrent("a keeper's backups", () => {
    test.for([
        [
            "an instance profile",
            (url: string) => ({ AWS_EC2_METADATA_SERVICE_ENDPOINT: url, AWS_EC2_METADATA_DISABLED: "false" }),
        ],
        ["a pod's identity", (url: string) => ({ AWS_CONTAINER_CREDENTIALS_FULL_URI: `${url}/v1/credentials` })],
    ] as const)("go to S3 in parts, with %s that can neither read nor delete", async ([, envOf], context) => {
        const s3 = await startS3(context);
        const front = await startFront(context, s3);
        const backups = await BackupBed.running(context, "a", {
            backup: { s3: front.location, keep: 1 },
            encrypted: true,
        });
        await backups.bed.ask("a", async (etcd) => {
            for (let count = 0; count < 20; count++) await etcd.put(`/${count}`).value(Buffer.alloc(2 ** 20, count));
        });
        const { token } = backups.bed.identity;
        const old = `main-${token.slice(0, 8)}-shop.prod-${backups.bed.clusterId}-20010101T000000000Z-scheduled.db`;
        await s3.put([old]);
        const urls: string[] = [];
        front.answer = ({ method, url }) => {
            urls.push(url!);
            const isRefused = method === "DELETE" || (method === "GET" && !url!.includes("list-type"));
            return isRefused ? errorOf(403, "AccessDenied") : undefined;
        };
        const backup = {
            ...backups.backup,
            s3: { ...front.location, accessKeyId: undefined, secretAccessKey: undefined },
        };
        const start = async () => backups.startKeeper({ backup, env: envOf(logins) });
        const logins = await startLogins(context, s3.location);
        const keeper = await start();
        await keeper.tells(/may not delete/);
        await backups.bed.put("/later");
        const { revision } = await backups.caughtUp();
        await keeper.stop();
        await (await start()).tells(/may not read/);
        expect(urls).toContainEqual(expect.stringContaining("partNumber=3"));
        expect(await s3.list("scheduled")).toEqual([expect.stringContaining(old)]);

        front.answer = () => undefined;
        expect((await backups.restoredAt(revision)).rows).toEqual(await backups.liveAt(revision));
        expect(keeper.told(/fail|cannot/)).toEqual([]);
    });

    test("ask for the KMS key with each upload, as Pulumi's snapshots do", async (context) => {
        const front = await startFront(context, await startS3(context));
        const uploads: IncomingMessage[] = [];
        // The test's server has no KMS, so its front takes the uploads.
        front.answer = (request) => {
            if (request.method === "GET") return undefined;
            if (!request.url!.includes("uploadId")) uploads.push(request);
            return {
                status: 200,
                headers: { etag: '"1"' },
                body: request.method === "POST" ? "<Result><UploadId>1</UploadId></Result>" : "",
            };
        };
        const backups = await BackupBed.running(context, "a", {
            backup: { s3: { ...front.location, kmsKeyId: "alias/etcd" } },
        });
        await backups.bed.ask("a", async (etcd) => {
            for (let count = 0; count < 10; count++) await etcd.put(`/${count}`).value(Buffer.alloc(2 ** 20));
        });
        backups.startKeeper();
        const kinds = [/initial\.db\?x-id=PutObject/, /scheduled\.db\?uploads/, /jsonl\.gz/];
        await until("each kind was uploaded", () => kinds.every((kind) => uploads.some(({ url }) => kind.test(url!))));
        for (const { headers } of uploads)
            expect(headers).toMatchObject({
                "x-amz-server-side-encryption": "aws:kms",
                "x-amz-server-side-encryption-aws-kms-key-id": "alias/etcd",
            });
    });

    test("hold no plain text, and open with age, etcdutl and jq as the manual says", async (context) => {
        const backups = await BackupBed.running(context, "a");
        const { bed } = backups;
        const [key, other] = [await ageKey(bed.folder), await ageKey(bed.folder)];
        const directory = join(bed.folder, "encrypted");
        await bed.put("/marker-key");
        await backups.configure({ ...backups.backup, directory, encryptTo: [other.recipient, key.recipient] });
        const from = (await backups.startKeeper().tells(SAVED)).replace(/.* as /, "");
        const { header } = await bed.ask("a", (etcd) => etcd.delete().key("/marker-key").exec());
        await backups.caughtUp();
        const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter(
            (file) => file.isFile() && !file.name.startsWith("."),
        );
        expect(files.filter(({ name }) => !name.endsWith(".age"))).toEqual([]);
        for (const { name, parentPath } of files)
            expect(readFileSync(join(parentPath, name), "latin1")).not.toContain("marker-key");

        const folder = dirname(key.file);
        copyFileSync(from, join(folder, "the-snapshot.db.age"));
        shell(codeUnder("docs/backups.md", "Restore an encrypted snapshot by hand", "sh")[0], folder);
        expect(readFileSync(join(folder, "restored/member/snap/db"), "latin1")).toContain("/marker-key");
        const { location } = await backups.archive.changes();
        const [search] = codeUnder("docs/continuous-backup.md", "The format of segments", "sh");
        const decrypt = `for file in *.age; do age -d -i '${key.file}' "$file"; done`;
        expect(
            shell(
                search.replace("cat *.jsonl.gz", () => decrypt),
                location,
            ),
        ).toMatch(new RegExp(`^${header.revision} 20\\S+Z /marker-key$`, "m"));

        const fetch = (keys?: string[]) => fetchSource({ from, keys, limit: 2 ** 30 }, join(folder, "db"));
        await expect(fetch()).rejects.toThrow("is encrypted. Pass the file of its age key");
        await expect(fetch((await ageKey(bed.folder)).keys)).rejects.toThrow("it is for another age key");
        await expect(fetch([key.keys[0].slice(0, -1)])).rejects.toThrow(
            /^cannot be decrypted, since the age key is cut short or mistyped[^-]*$/,
        );
        shell(`truncate -s -100 '${from}'`, folder);
        await expect(fetch(key.keys)).rejects.toThrow("cut short or damaged");
    });
});
