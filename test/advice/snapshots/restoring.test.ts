import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { requestKeyOf } from "../../../spec/parts/restore";
import { followAdvice } from "../../support/advice";
import { SNAPSHOT_OF_3_3, tarOf, zipOf } from "../../support/backups/packing";
import { saveSnapshot } from "../../support/backups/snapshots";
import { Bed } from "../../support/bed";

function restoring(bed: Bed, name: string, content?: Buffer, fromAnotherCluster?: boolean) {
    const from = join(bed.folder, name);
    if (content) writeFileSync(from, content);
    return { restore: { key: requestKeyOf(from, undefined), from, fromAnotherCluster } };
}

describe.concurrent("a snapshot", () => {
    test.for(["3.6.17", "3.7.4"])(
        "of etcd 3.3 that %s refuses is restored on 3.5, and then upgraded",
        async (version, context) => {
            const bed = await Bed.running(context, "a", { version });
            const request = restoring(bed, "old.db", SNAPSHOT_OF_3_3, true);
            await followAdvice("unusable-source", {
                meet: () => bed.up("a", request),
                advice: /is from etcd 3\.3, .* Set `version` to a 3\.5 release, restore, and then upgrade/,
                follow: async () => {
                    await bed.up("a", { ...request, version: "3.5.36" });
                    await bed.up("a", { version: "3.6.17" });
                },
                expectHealthy: () => bed.expectHealthy("a", ["old"]),
            });
            expect(await bed.versions("a")).toEqual(["3.6.17"]);
        },
    );

    test("in a zip is restored, and one of two in a tar once it is unpacked", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("first");
        const first = readFileSync(await saveSnapshot(bed, "a"));
        await bed.put("second");
        const second = readFileSync(await saveSnapshot(bed, "a"));

        await bed.up("a", restoring(bed, "k3s.zip", zipOf({ "on-demand-a-1642532094": first })));
        expect(await bed.contents("a")).toEqual(["first"]);

        await followAdvice("unusable-source", {
            meet: () => bed.up("a", restoring(bed, "all.tar", tarOf({ "1.db": first, "2.db": second }))),
            advice: /more than one database: "1.db" and "(.*)"\. Unpack it, and set `restore.from` to the one/,
            follow: ([, name]) => {
                execFileSync("tar", ["-xf", "all.tar"], { cwd: bed.folder });
                return bed.up("a", restoring(bed, name));
            },
            expectHealthy: () => bed.expectHealthy("a", ["first", "second"]),
        });
    });

    test("that is over the quota, or another cluster's, is restored as advised", async (context) => {
        const bed = await Bed.running(context, "a", { version: "3.5.36" });
        const request = restoring(bed, "old.db", SNAPSHOT_OF_3_3);
        await followAdvice("unusable-source", {
            meet: () => bed.up("a", { ...request, settings: { "quota-backend-bytes": 4096 } }),
            advice: /"quota-backend-bytes" in `settings` allows.*\. Raise that setting/,
            follow: () => expect(bed.up("a", request)).rejects.toThrow("set `restore.fromAnotherCluster: true`"),
            expectHealthy: async () => {
                await bed.up("a", restoring(bed, "old.db", undefined, true));
                await bed.expectHealthy("a", ["old"]);
            },
        });
    });
});
