import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Refused } from "../../../drivers/errors";
import { requestKeyOf } from "../../../spec/parts/restore";
import { recoveryKey } from "../../../spec/requests";
import { followAdvice } from "../../support/advice";
import { saveSnapshot } from "../../support/backups/snapshots";
import { Bed } from "../../support/bed";
import { until } from "../../support/system/waiting";

/** Follows etcd's own guide on one node, and writes the key "by-hand" to the cluster that this makes. */
async function restoreByHand(bed: Bed, name: string) {
    const [driver, { peerUrl }, file] = [bed.driver(name), bed.spec(name), await saveSnapshot(bed, name)];

    await driver.stop();
    rmSync(driver.layout.dataDir, { recursive: true });
    const cluster = [
        `--name=${name}`,
        `--initial-cluster=${name}=${peerUrl}`,
        `--initial-advertise-peer-urls=${peerUrl}`,
    ];
    execFileSync("etcdutl", ["snapshot", "restore", file, `--data-dir=${driver.layout.dataDir}`, ...cluster], {
        stdio: "pipe",
    });
    await driver.start("3.6.17");
    await until("it takes a write", () => bed.put("by-hand", name).catch(() => false));
}

const restoring = (from: string) => ({ restore: { key: requestKeyOf(from, undefined), from } });

describe.concurrent("a member that was restored by hand", () => {
    test("can be accepted as the cluster", async (context) => {
        const bed = await Bed.running(context, "a b");
        await restoreByHand(bed, "a");
        const file = join(bed.folder, "accepted.db");
        await followAdvice("restored-by-hand", {
            meet: () => bed.up("a b"),
            advice: /run `(etcdctl .*? snapshot save) FILE`\. Then add `restore:/,
            async follow([, command]) {
                execFileSync("etcdctl", [...command.split(" ").slice(1), file], { stdio: "pipe" });
                await bed.up("a b", restoring(file));
            },
            expectHealthy: () => bed.expectHealthy("a b", ["by-hand"]),
        });
    });

    test("can be replaced, if the others have a quorum", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await restoreByHand(bed, "c");
        await followAdvice("restored-by-hand", {
            meet: () => bed.up("a b c"),
            advice: /add "c" to the cluster's `replace`/,
            follow: () => bed.up("a b d"),
            expectHealthy: () => bed.expectHealthy("a b d", []),
        });
    });

    test("can be destroyed, after a snapshot of its data", async (context) => {
        const bed = await Bed.running(context, "a");
        await restoreByHand(bed, "a");
        await expect(bed.up("a")).rejects.toThrow("To end the cluster, run `pulumi destroy`");
        const directory = join(bed.folder, "backups");
        await bed.destroy({ backup: { directory, keep: 5 } });
        expect(bed.pids()).toEqual([]);
        const [snapshot] = readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((name) =>
            name.endsWith(".db"),
        );
        expect(readFileSync(join(directory, snapshot)).includes("by-hand")).toBe(true);
    });
});

describe.concurrent("a node with files that this stack did not write", () => {
    test("leads back to the state that made them, or to a new cluster with their data", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("kept");
        const [status, { token }] = [bed.status, bed.identity];
        const loseState = () => ([bed.status, bed.identity.token] = [{}, randomUUID()]);
        loseState();
        await followAdvice("unknown-cluster", {
            meet: () => bed.up("a"),
            advice: /load a saved copy with `pulumi stack import`/,
            async follow() {
                [bed.status, bed.identity.token] = [status, token];
                await bed.up("a");
            },
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
        expect(bed.callsOf("stop")).toEqual([]);

        loseState();
        await followAdvice("unknown-cluster", {
            meet: () => bed.up("a"),
            advice: /with its data in (\S+)[^]*stop that cluster and copy (\S+) from/,
            async follow([, dataDir, path]) {
                await bed.driver("a").stop();
                copyFileSync(join(dataDir, path), join(bed.folder, "copy.db"));
                await bed.up("b", restoring(join(bed.folder, "copy.db")));
            },
            expectHealthy: () => bed.expectHealthy("b", ["kept"]),
        });
    });

    test("is used again once this cluster's own are back", async (context) => {
        const bed = await Bed.running(context, "a");
        const path = join(bed.optionsOf("a").folder, "etcd.json");
        const own = readFileSync(path, "utf8");
        writeFileSync(path, own.replaceAll(bed.identity.token, randomUUID()));
        await followAdvice("other-cluster", {
            meet: () => bed.up("a"),
            advice: /Put this cluster's own files back/,
            async follow() {
                writeFileSync(path, own);
                await bed.up("a");
            },
            expectHealthy: () => bed.expectHealthy("a"),
        });
    });

    test("founds a cluster once its data is moved away", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.kill("a");
        rmSync(join(bed.optionsOf("a").folder, "etcd.json"));
        bed.status = {};
        await followAdvice("unknown-data", {
            meet: () => bed.up("a"),
            advice: /has etcd data in (\S+), [^]*Move that folder away/,
            async follow([, folder]) {
                renameSync(folder, join(bed.folder, "moved"));
                await bed.up("a");
            },
            expectHealthy: () => bed.expectHealthy("a"),
        });
    });
});

test("nodes that refuse the run's login are not taken for a lost quorum", async (context) => {
    const bed = await Bed.running(context, "a");
    bed.before = () => Promise.reject(new Refused("401 Unauthorized"));
    await followAdvice("nodes-refuse", {
        meet: () => bed.up("a", { recover: recoveryKey("in error"), timeouts: { start: "2s" } }),
        advice: /a: cannot be inspected \(401 Unauthorized\)\n.*Fix the cause shown above/,
        async follow() {
            bed.before = () => {};
            await bed.up("a");
        },
        expectHealthy: () => bed.expectHealthy("a"),
    });
    expect(bed.callsOf("stop")).toEqual([]);
});
