import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { Bed, is, once } from "../support/bed";
import { connect } from "../support/clients/client";
import { until } from "../support/system/waiting";
import { restoreOf, saveSnapshot } from "../support/backups/snapshots";

describe.concurrent("a restore", () => {
    test("in place sets the old data aside, sends watchers back to list, and runs once", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.put("before");
        const file = await saveSnapshot(bed, "a");
        const { header } = await bed.put("lost");
        const watcher = await connect(bed.spec("b").clientUrl);
        context.onTestFinished(() => watcher.close());
        const oldId = bed.clusterId;

        await bed.up("a b c", restoreOf(file));
        expect(bed.clusterId).not.toBe(oldId);
        expect(await bed.contents("a b c")).toEqual(["before"]);
        for (const name of "abc") expect(readdirSync(bed.optionsOf(name).folder).join()).toContain("data.set-aside-");

        const stream = await watcher.watchClient.watch();
        const answers: { compact_revision: string }[] = [];
        stream.on("data", (answer) => answers.push(answer)).on("error", () => {});
        stream.write({ create_request: { key: Buffer.from("lost"), start_revision: header.revision } });
        const compacted = await until("the watch is refused", () =>
            answers.find((answer) => answer.compact_revision !== "0"),
        );
        expect(BigInt(compacted!.compact_revision)).toBeGreaterThan(BigInt(header.revision));

        const later = await bed.put("later");
        await bed.up("a b c", restoreOf(file));
        expect(await bed.contents("a b c")).toEqual(["before", "later"]);

        // With every member gone nobody can be asked for the revision, and it rises all the same.
        for (const name of "abc") await bed.wipe(name);
        await bed.up("a b c", restoreOf(file, "again"));
        expect(BigInt((await bed.put("next")).header.revision)).toBeGreaterThan(BigInt(later.header.revision) + 1000n);
    });

    test("into a new cluster voids the lock and the removal that its snapshot caught, and removes nobody", async (context) => {
        const old = await Bed.running(context, "a b c", { version: "3.5.36" });
        await old.put("k");
        let file = "";
        old.before = once(is("MemberRemove"), async () => (file = await saveSnapshot(old, "a")));
        await old.up("a b");
        expect(readFileSync(file, "latin1")).toContain(`${old.clusterId}/lock`);

        const bed = await Bed.create(context);
        const statuses: string[] = [];
        await bed.up("a b c", { ...restoreOf(file), onStatus: (line) => statuses.push(line) });
        expect(bed.membershipChanges()).not.toContain("MemberRemove");
        expect(statuses.join()).not.toContain("it is held by");
        expect(await bed.contents("a b c")).toEqual(["k"]);
    });

    test("refuses a bad file before any member stops, and takes a gzipped one or a member's own", async (context) => {
        const [bed, newer] = await Promise.all([
            Bed.running(context, "a"),
            Bed.running(context, "a", { version: "3.7.4" }),
        ]);
        await bed.put("before");
        const whole = readFileSync(await saveSnapshot(bed, "a"));
        const file = (name: string, content: Buffer | string) => (
            writeFileSync(join(bed.folder, name), content),
            join(bed.folder, name)
        );
        const flipped = Buffer.from(whole.toString("latin1").replace("before", "bef0re"), "latin1");
        await until(
            "the newer one has its version",
            async () => (await newer.survey("a")).observed.nodes[0].storageMinor,
        );

        for (const [from, error] of [
            [file("empty", ""), "is empty"],
            [file("foreign", "SQLite format 3\0".repeat(1000)), "is not an etcd snapshot"],
            [file("half", whole.subarray(0, 3 * 4096)), "is cut short"],
            [file("nearly", whole.subarray(0, -5)), "is cut short"],
            [file("flipped", flipped), "does not match its hash"],
            [file("half.gz", gzipSync(whole).subarray(0, 300)), "is a gzip file that is cut short"],
            [await saveSnapshot(newer, "a"), "is from etcd 3.7, which 3.6.17 cannot start on"],
            [join(bed.folder, "missing"), "does not exist"],
            [bed.folder, "cannot be read: it is a folder"],
        ]) {
            await expect(bed.up("a", restoreOf(from))).rejects.toThrow(`${from} ${error}`);
        }
        const tiny = { ...restoreOf(file("good", whole)), settings: { "quota-backend-bytes": 4096 } };
        await expect(bed.up("a", tiny)).rejects.toThrow('and "quota-backend-bytes" in `settings` allows');
        bed.before = once(is("plant"), () => Promise.reject(new Error("no space left on device")));
        await expect(bed.up("a", restoreOf(file("good", whole)))).rejects.toThrow(
            "no space left on device. No member's data was changed",
        );
        expect([...bed.callsOf("stop"), ...bed.callsOf("writeTicket")]).toEqual([]);

        await bed.put("copied");
        await bed.driver("a").stop();
        copyFileSync(await bed.driver("a").fetchDatabase(), join(bed.folder, "db"));
        await bed.up("a", restoreOf(file("it's $(zipped).bak", gzipSync(whole))));
        expect(await bed.contents("a")).toEqual(["before"]);
        await bed.up("a", restoreOf(join(bed.folder, "db")));
        expect(await bed.contents("a")).toEqual(["before", "copied"]);
    });

    test("stops no member unless a majority has taken its mark", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const file = await saveSnapshot(bed, "a");
        await bed.put("kept");
        bed.before = ({ method, node }) => {
            if (method === "writeTicket" && node !== "a") throw new Error("read-only file system");
        };
        await followAdvice("unmarked", {
            meet: () => bed.up("a b c", restoreOf(file)),
            advice: /\(b: read-only file system; c: .*Fix that/,
            async follow() {
                expect([bed.callsOf("stop"), await bed.contents("a b c")]).toEqual([[], ["kept"]]);
                bed.before = () => {};
                await bed.up("a b c", restoreOf(file));
            },
            expectHealthy: () => bed.expectHealthy("a b c", []),
        });
    });

    test("that is taken back before the seed has its ticket leaves the old cluster", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const file = await saveSnapshot(bed, "a");
        await bed.put("kept");
        const oldId = bed.clusterId;
        await bed.upUntil("a b c", is("stop", "c"), restoreOf(file));
        await bed.up("a b c");
        expect([bed.clusterId, await bed.contents("a b c")]).toEqual([oldId, ["kept"]]);
    });
});
