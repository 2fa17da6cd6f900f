// Restores and recoveries that cannot go on.
import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { recoveryKey } from "../../../spec/requests";
import { followAdvice } from "../../support/advice";
import { restoreOf, saveSnapshot } from "../../support/backups/snapshots";
import { Bed, is } from "../../support/bed";
import type { Cleanup } from "../../support/system/scratch";

const SOON = { timeouts: { start: "2s" } };
const REPLACE = /is off. Then add "(\w+)" to/;

/** A cluster with the keys "kept" and "later", and the request that restores the first alone. */
async function withSnapshot(context: Cleanup, names: string) {
    const bed = await Bed.running(context, names);
    await bed.put("kept");
    const restore = restoreOf(await saveSnapshot(bed, "a"));
    await bed.put("later");
    return { bed, restore };
}

function restoreOfCopy(bed: Bed, database: string) {
    const copy = join(bed.folder, "copy.db");
    copyFileSync(database, copy);
    return restoreOf(copy);
}

describe.concurrent("the advice finishes a restore that has met", () => {
    test("an old member that cannot be reached", async (context) => {
        const { bed, restore } = await withSnapshot(context, "a b c");
        bed.unreachable = ["c"];
        await followAdvice("unstoppable", {
            meet: () => bed.up("a b c", { ...restore, ...SOON }),
            advice: REPLACE,
            async follow([, name]) {
                await bed.kill(name);
                await bed.up("a b c".replace(name, "d"), restore);
            },
            expectHealthy: () => bed.expectHealthy("a b d", ["kept"]),
        });
    });

    test("the loss of the node on which an earlier run had begun it", async (context) => {
        const { bed, restore } = await withSnapshot(context, "a b");
        await bed.upUntil("a b", is("stop", "b"), restore);
        bed.unreachable = ["a"];
        await followAdvice("unseen-seed", {
            meet: () => bed.up("a b", restore),
            advice: REPLACE,
            async follow([, name]) {
                await bed.kill(name);
                await bed.up("a b".replace(name, "c"), restore);
            },
            expectHealthy: () => bed.expectHealthy("c b", ["kept"]),
        });
    });

    test("old members whose disks take no writes", async (context) => {
        const { bed, restore } = await withSnapshot(context, "a b c");
        const readOnly = { writeTicket: () => Promise.reject(new Error("read-only file system")) };
        bed.driverChanges = (name) => ("bc".includes(name) ? readOnly : {});
        await followAdvice("unmarked", {
            meet: () => bed.up("a b c", restore),
            advice: /\(b: .*; c: .*add them to the cluster's `replace`/,
            follow: () => bed.up("a d e", restore),
            expectHealthy: () => bed.expectHealthy("a d e", ["kept"]),
        });
    });

    test("a `version` that was lowered halfway", async (context) => {
        const { bed, restore } = await withSnapshot(context, "a");
        await bed.upUntil("a", (call) => is("writeTicket")(call) && bed.callsOf("stop").length > 0, restore);
        await followAdvice("seed-version", {
            meet: () => bed.up("a", { ...restore, version: "3.5.36" }),
            advice: /Set `version` to ([\d.]+\d)/,
            follow: ([, version]) => bed.up("a", { ...restore, version }),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });

    test("a wrong path, a full disk, and a driver that cannot restore", async (context) => {
        const { bed, restore } = await withSnapshot(context, "a");
        const expectHealthy = () => bed.expectHealthy("a", ["kept"]);
        const { from } = restore.restore;
        const upWithWholeDriver = (id: string) => ((bed.driverChanges = () => ({})), bed.up("a", restoreOf(from, id)));

        await followAdvice("unusable-source", {
            meet: () => bed.up("a", restoreOf(`${from}.typo`)),
            advice: /correct `restore`/,
            follow: () => bed.up("a", restore),
            expectHealthy,
        });

        await bed.put("later");
        bed.driverChanges = () => ({ plant: () => Promise.reject(new Error("no space left on device")) });
        await followAdvice("copy-failed", {
            meet: () => bed.up("a", restoreOf(from, "second")),
            advice: /no space left on device.*Fix that/,
            follow: () => upWithWholeDriver("second"),
            expectHealthy,
        });

        await bed.put("later");
        bed.driverChanges = () => ({ plant: undefined });
        await followAdvice("driver-lacks", {
            meet: () => bed.up("a", restoreOf(from, "third")),
            advice: /`plant` method/,
            follow: () => upWithWholeDriver("third"),
            expectHealthy,
        });
    });
});

describe.concurrent("the advice brings back", () => {
    test("a cluster whose only survivor has a damaged database, from a snapshot", async (context) => {
        const { bed, restore } = await withSnapshot(context, "a");
        await bed.driver("a").stop();
        writeFileSync(await bed.driver("a").fetchDatabase(), "not a database".repeat(1000));
        const recover = recoveryKey("lost-quorum-1");
        await followAdvice("unusable-survivor", {
            meet: () => bed.up("a", { recover }),
            advice: /restore from a snapshot/,
            follow: () => bed.up("a", { recover, ...restore }),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });

    test("a cluster that has lost its write-ahead log, from the database that is left", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("kept");
        await bed.driver("a").stop();
        rmSync(join(bed.driver("a").layout.dataDir, "member/wal"), { recursive: true });
        await followAdvice("all-data-lost", {
            meet: () => bed.up("a"),
            advice: /its database (\S+) is still there.*`restore.from`/,
            follow: ([, database]) => bed.up("a", restoreOfCopy(bed, database)),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });

    test("a cluster whose destroy did not finish, from a file that it names", async (context) => {
        const bed = await Bed.running(context, "a b");
        await bed.put("kept");
        await bed.destroy();
        // The member that was stopped last would simply be started again.
        await bed.driver(bed.callsOf("stop").at(-1)!).erase();
        bed.status = {};
        await followAdvice("ended-data", {
            meet: () => bed.up("a b"),
            advice: /: (\S+\/db)\n.*`restore: {.*a copy of/,
            follow: ([, database]) => bed.up("a b", restoreOfCopy(bed, database)),
            expectHealthy: () => bed.expectHealthy("a b", ["kept"]),
        });
    });
});
