// Destroys, and the snapshots before them. After a destroy, the healthy cluster is a new one.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { EngineRun, HookedCluster } from "../../hooks/harness";
import { followAdvice } from "../../support/advice";
import { backupOf, backupsOf, restoreOf } from "../../support/backups/snapshots";
import { Bed } from "../../support/bed";
import { contentsOf } from "../../support/clients/client";
import { killEtcdUnder } from "../../support/system/processes";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";

/** With no `backup`, on a platform other than `local()`, which would save a snapshot unasked. */
async function remoteCluster(context: Cleanup) {
    const bed = await Bed.create(context, { isBackupDeclined: false });
    await bed.declare("a", { driver: "remote" });
    await bed.up("a");
    await bed.put("kept");
    return bed;
}

async function expectEndedAndSaved(context: Cleanup, bed: Bed) {
    expect(bed.pids()).toEqual([]);
    const last = backupsOf(bed).find((path) => path.endsWith("destroy.db"))!;
    await (await Bed.running(context, "a", restoreOf(last))).expectHealthy("a", ["kept"]);
}

describe.concurrent("a destroy of the only copy", () => {
    test("is called off by putting the cluster back, and saves the keys once `backup` is set", async (context) => {
        const bed = await remoteCluster(context);
        await followAdvice("only-copy", {
            meet: () => bed.destroy(),
            advice: /put it back/,
            follow: () => bed.up("a"),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
        await followAdvice("only-copy", {
            meet: () => bed.destroy(),
            advice: /set `backup` and run/,
            async follow() {
                await bed.up("a", backupOf(bed));
                await bed.destroy(backupOf(bed));
            },
            expectHealthy: () => expectEndedAndSaved(context, bed),
        });
    });

    test.for([
        [/`backup: false`/, { isBackupDeclined: true }],
        [/PULUMI_ETCD_SKIP_BACKUP=true/, { skipBackup: true }],
    ] as const)("goes on with %s", async ([advice, options], context) => {
        const bed = await remoteCluster(context);
        await followAdvice("only-copy", {
            meet: () => bed.destroy(),
            advice,
            follow: () => bed.destroy(options),
            expectHealthy: async () => expect(bed.pids()).toEqual([]),
        });
    });
});

test.concurrent(
    "a `backup` that cannot be used is corrected, and a destroy gets a member back for it",
    async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("kept");
        await followAdvice("unusable-store", {
            meet: () => bed.up("a", { backup: { directory: "/dev/null/x", keep: 1 } }),
            advice: /Correct `backup`/,
            follow: () => bed.up("a", backupOf(bed)),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });

        bed.unreachable = ["a"];
        await followAdvice("no-survivor", {
            meet: () => bed.destroy(backupOf(bed)),
            advice: /Bring one back/,
            follow: () => ((bed.unreachable = []), bed.destroy(backupOf(bed))),
            expectHealthy: () => expectEndedAndSaved(context, bed),
        });
    },
);

test.concurrent("an upgrade whose snapshot fails goes on without one", async (context) => {
    const bed = await Bed.create(context, { version: "3.5.16" });
    await bed.up("a", backupOf(bed));
    const upgrade = { ...backupOf(bed), version: "3.5.36" };
    bed.after = ({ method }) => method === "Snapshot" && "cut";
    await followAdvice("snapshot-failed", {
        meet: () => bed.up("a", upgrade),
        advice: /PULUMI_ETCD_SKIP_BACKUP=true/,
        follow: () => bed.up("a", { ...upgrade, skipBackup: true }),
        expectHealthy: () => bed.expectHealthy("a"),
    });
    expect(await bed.versions("a")).toEqual(["3.5.36"]);
});

test.concurrent("a cluster that has lost all its data starts again after a destroy", async (context) => {
    const [lost, next] = [new HookedCluster(), new HookedCluster()];
    lost.folder = next.folder = scratchFolder(context);
    await lost.up();
    await killEtcdUnder(lost.folder);
    rmSync(join(lost.nodes[0].state.folder, "data"), { recursive: true });
    await followAdvice("all-data-lost", {
        meet: () => lost.up(),
        advice: /run `pulumi destroy` first/,
        async follow() {
            const destroy = new EngineRun();
            for (const resource of [lost.membership, ...lost.members, ...lost.nodes]) await destroy.delete(resource);
            await next.up();
        },
        expectHealthy: async () => expect(await contentsOf([next.outputs.members[0].clientUrl], {})).toEqual([]),
    });
});
