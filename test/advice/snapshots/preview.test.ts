import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { requestKeyOf } from "../../../spec/parts/restore";
import { EngineRun, HookedCluster, type Program } from "../../hooks/harness";
import { followAdvice } from "../../support/advice";
import { SNAPSHOT_OF_3_3 } from "../../support/backups/packing";
import { errorOf } from "../../support/backups/s3-front";
import { contentsOf, withClient } from "../../support/clients/client";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";
import { listen } from "../../support/clients/listen";

function clusterFor(context: Cleanup) {
    const cluster = Object.assign(new HookedCluster(), { folder: scratchFolder(context) });
    const url = () => cluster.route.nodes[0].clientUrl;
    const put = (key: string) => withClient(url(), {}, (etcd) => etcd.put(key).value("v").exec());
    const expectHealthy = async (...keys: string[]) => {
        await put("/healthy");
        expect(await contentsOf([url()], {})).toEqual(keys);
    };
    return { cluster, put, expectHealthy };
}

/** Throws the warnings that a preview of this `backup` prints. */
async function previewWith(cluster: HookedCluster, backup: object) {
    const { id, state, inputs } = cluster.membership;
    const { membership } = await import("../../../dynamic-providers/cluster/membership");
    const command = new EngineRun();
    const news = await membership.check!(inputs, { ...inputs, data: { slug: "main", backup } } as never, command.run);
    await membership.diff(id, state, news, command.run);
    throw new Error(command.lines.join("\n"));
}

test("a preview warns of a wrong bucket, secret, endpoint or folder, and creates nothing", async (context) => {
    const { cluster, expectHealthy } = clusterFor(context);
    await cluster.up();
    let answer = errorOf(404, "NoSuchBucket");
    const server = createServer((_request, response) => response.writeHead(answer.status).end(answer.body));
    const endpoint = `http://127.0.0.1:${await listen(context, server)}`;
    const s3 = { bucket: "typo", prefix: "", endpoint, accessKeyId: "a", secretAccessKey: "marker" };
    const warning = (place: object) => previewWith(cluster, { ...place, keep: 1 }).catch(String);

    expect(await warning({ s3 })).toContain(`there is no bucket "typo": ${endpoint} answered HTTP 404 NoSuchBucket`);
    answer = errorOf(403, "SignatureDoesNotMatch");
    expect(await warning({ s3 })).toContain(`${endpoint} answered HTTP 403 SignatureDoesNotMatch`);
    for (const body of ["", "<html><p>Log in<br></html>", "Denied"]) {
        answer = { status: 403, body };
        expect(await warning({ s3 })).toContain(`${endpoint} answered HTTP 403, and not as S3 does`);
    }
    server.close().closeAllConnections();
    expect(await warning({ s3 })).toContain(`the request to ${endpoint} failed: connect ECONNREFUSED`);

    const [file, directory] = [join(cluster.folder, "file"), join(cluster.folder, "new/backups")];
    writeFileSync(file, "");
    await followAdvice("unusable-store", {
        meet: () => previewWith(cluster, { directory: file, keep: 1 }),
        advice: /file is not a folder\. Unless this run creates .* Correct `backup`/,
        follow: async () => {
            expect(await warning({ directory })).not.toContain("unusable-store");
            expect(existsSync(join(cluster.folder, "new"))).toBe(false);
            await cluster.up({ data: { backup: { directory, keep: 1 } } });
        },
        expectHealthy,
    });
});

test("a missing snapshot, and a request that outlived its cluster, are refused until `restore` is corrected", async (context) => {
    const { cluster, put, expectHealthy } = clusterFor(context);
    const backup = { directory: join(cluster.folder, "backups"), keep: 1 };
    const restoring = (from: string): Program => ({
        version: "3.5.36",
        data: { backup, stack: "test.test", restore: { from, key: requestKeyOf(from, undefined) } },
    });
    const file = join(cluster.folder, "old.db");
    writeFileSync(file, SNAPSHOT_OF_3_3);
    await followAdvice("unusable-source", {
        meet: () => cluster.up(restoring(`${file}.typo`)),
        advice: /does not exist\. Nothing was changed\. Fix that, or correct `restore`/,
        follow: () => cluster.up(restoring(file)),
        expectHealthy: () => expectHealthy("old"),
    });

    await put("written");
    await new EngineRun().delete(cluster.membership);
    const next = clusterFor(context);
    await followAdvice("leftover-restore", {
        meet: () => next.cluster.up(restoring(file)),
        advice: /newer snapshot, (\S+)\. Set `restore.from` to that one/,
        follow: ([, newer]) => next.cluster.up(restoring(newer)),
        expectHealthy: () => next.expectHealthy("old", "written"),
    });
});

test("a release that cannot be downloaded comes from the mirror that is advised", async (context) => {
    const { cluster, expectHealthy } = clusterFor(context);
    const mirror = process.env.PULUMI_ETCD_MIRROR;
    const server = createServer((_request, response) => response.writeHead(403).end());
    vi.stubEnv("PULUMI_ETCD_CACHE", join(cluster.folder, "cache"));
    vi.stubEnv("PULUMI_ETCD_MIRROR", `http://127.0.0.1:${await listen(context, server)}`);
    context.onTestFinished(() => void vi.unstubAllEnvs());
    await followAdvice("download-failed", {
        meet: () => cluster.up(),
        advice: /answered HTTP 403\..* PULUMI_ETCD_MIRROR to a URL or folder that holds v3\.6\.17\/SHA256SUMS/,
        follow: () => (vi.stubEnv("PULUMI_ETCD_MIRROR", mirror), cluster.up()),
        expectHealthy,
    });
});
