import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { Bed } from "../support/bed";
import { until } from "../support/system/waiting";

describe.concurrent("a snapshot", () => {
    const backupOf = (bed: Bed) => ({
        backup: { directory: join(bed.folder, "my backups"), keep: 1 },
        slug: "main",
        stack: "shop.prod",
    });
    const files = (bed: Bed) => readdirSync(join(bed.folder, "my backups"));

    test("is taken before an upgrade, and one that is cut short stops the upgrade and drops no good one", async (context) => {
        const bed = await Bed.running(context, "a", { version: "3.5.36" });
        bed.defaults = backupOf(bed);
        await bed.up("a");
        const good = files(bed);
        expect(good).toEqual([
            expect.stringMatching(`^main-[\\da-f]{8}-shop.prod-${bed.clusterId}-\\d{8}T\\d{9}Z-3.5.36-upgrade.db$`),
        ]);

        const pids = bed.pids();
        bed.after = ({ method }) => method === "Snapshot" && "cut";
        await followAdvice("snapshot-failed", {
            meet: () => bed.up("a", { version: "3.7.4" }),
            advice: /snapshot of a failed, so the upgrade was not made[^]*Fix that and run again/,
            async follow() {
                await expect(bed.destroy()).rejects.toThrow("so the destroy was not made");
                expect([files(bed), bed.pids()]).toEqual([good, pids]);
                bed.after = () => {};
                await bed.up("a", { version: "3.7.4" });
            },
            expectHealthy: () => bed.expectHealthy("a"),
        });
        expect(files(bed)).toHaveLength(1);
        expect(files(bed)).not.toEqual(good);
    });

    test("before a destroy comes from the files of the survivor that is furthest ahead, and etcdutl restores it", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.driver("a").stop();
        await until("the others take a write", () => bed.put("newest", "c").catch(() => false));
        await bed.wipe("b");
        await bed.driver("c").stop();
        await bed.destroy(backupOf(bed));

        const file = join(bed.folder, "my backups", files(bed)[0]);
        execFileSync("etcdutl", ["snapshot", "restore", file, "--data-dir", join(bed.folder, "plain")], {
            stdio: "pipe",
        });
        expect(readFileSync(join(bed.folder, "plain/member/snap/db"), "latin1")).toContain("newest");
    });

    test("that has no room, no sound file or no survivor names the override", async (context) => {
        const bed = await Bed.running(context, "a");
        await expect(bed.destroy({ backup: { directory: "/dev/null/x", keep: 1 } })).rejects.toThrow(
            "PULUMI_ETCD_SKIP_BACKUP=true",
        );
        await bed.driver("a").stop();
        truncateSync(await bed.driver("a").fetchDatabase(), 3 * 4096);
        await expect(bed.destroy(backupOf(bed))).rejects.toThrow("its database is cut short");
        await bed.wipe("a");
        await followAdvice("no-survivor", {
            meet: () => bed.destroy(backupOf(bed)),
            advice: /PULUMI_ETCD_SKIP_BACKUP=true/,
            follow: () => bed.destroy({ ...backupOf(bed), skipBackup: true }),
            expectHealthy: async () => expect((await bed.survey("a")).observed.nodes[0].ticket?.released).toBe("ended"),
        });
    });
});
