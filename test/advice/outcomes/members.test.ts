// Changes that one member stands in the way of.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { followAdvice } from "../../support/advice";
import { Bed, is, once } from "../../support/bed";
import { until } from "../../support/system/waiting";

describe.concurrent("the advice cures", () => {
    test("an only voter that is replaced on its own machine", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("kept");
        bed.spec("a").name = "a2";
        await followAdvice("only-voter", {
            meet: () => bed.up("a"),
            advice: /Add a second machine/,
            follow: () => bed.up("a b"),
            expectHealthy: () => bed.expectHealthy("a b", ["kept"]),
        });
    });

    test("an only voter that runs on deleted files", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("kept");
        rmSync(bed.driver("a").layout.dataDir, { recursive: true });
        await followAdvice("last-copy", {
            meet: () => bed.up("a"),
            advice: /`(etcdctl snapshot save)[^]*add "(\w+)" to/,
            async follow([, command, name]) {
                await bed.etcdctl(name, `${command} last.db`);
                await bed.up("a".replace(name, "b"));
            },
            expectHealthy: () => bed.expectHealthy("b", ["kept"]),
        });
        expect(existsSync(join(bed.folder, "last.db"))).toBe(true);
    });

    test("a platform that runs another program than that of `version`", async (context) => {
        const bed = await Bed.running(context, "a", { version: "3.5.16" });
        bed.defaults.version = "3.5.36";
        bed.driverChanges = (name) => ({ start: () => bed.driver(name).start("3.5.16") });
        await followAdvice("wrong-program", {
            meet: () => bed.up("a"),
            advice: /run the etcd of `version`, stop etcd on (\w+)/,
            async follow([, name]) {
                bed.driverChanges = () => ({});
                await bed.driver(name).stop();
                await bed.up("a");
            },
            expectHealthy: () => bed.expectHealthy("a"),
        });
        expect(await bed.versions("a")).toEqual(["3.5.36"]);
    });

    test("a member that was added by hand, and a CORRUPT alarm on data that is sound", async (context) => {
        const bed = await Bed.running(context, "a");
        const { peerUrl } = await bed.declare("stranger");
        await bed.etcdctl("a", `etcdctl member add stranger --learner --peer-urls ${peerUrl}`);
        await followAdvice("foreign-member", {
            meet: () => bed.up("a"),
            advice: /`(etcdctl member remove \w+)`/,
            follow: ([, command]) => bed.etcdctl("a", command).then(() => bed.up("a")),
            expectHealthy: () => bed.expectHealthy("a"),
        });

        await bed.ask("a", async (etcd) => {
            const memberID = (await etcd.maintenance.status()).header.member_id;
            await etcd.maintenance.alarm({ action: "Activate", memberID, alarm: "Corrupt" });
        });
        await followAdvice("alarm", {
            meet: () => bed.up("a"),
            advice: /`(etcdctl alarm disarm)`/,
            follow: ([, command]) => bed.etcdctl("a", command).then(() => bed.up("a")),
            expectHealthy: () => bed.expectHealthy("a"),
        });
    });

    test("a deleted credential's connections, which a lost disk keeps open", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const before = bed.pids();
        await bed.wipe("c");
        bed.status.revoked = [{ kind: "user", name: "leaked", id: "1" }];
        await followAdvice("open-connections", {
            meet: () => bed.up("a b c", { intent: "cut-off" }),
            advice: /Run `pulumi up`/,
            follow: () => bed.up("a b c"),
            expectHealthy: () => bed.expectHealthy("a b c"),
        });
        expect(bed.pids().filter((pid) => before.includes(pid))).toEqual([]);
    });

    test("a step that keeps failing, and a second run that the first keeps out", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.upUntil("a b", is("start", "b"));
        bed.driverChanges = () => ({ stop: () => Promise.reject(new Error("sudo: a password is required")) });
        await followAdvice("gave-up", {
            meet: () => bed.up("a", { timeouts: { change: "1s" } }),
            advice: /a password is required[^]*Fix the cause/,
            follow: () => ((bed.driverChanges = () => ({})), bed.up("a")),
            expectHealthy: () => bed.expectHealthy("a"),
        });

        let resume = () => {};
        const hold = once(is("start", "c"), () => new Promise<void>((resolve) => (resume = resolve)));
        bed.before = hold;
        const first = bed.up("a c");
        await until("the first run is at work", () => hold.fired);
        await followAdvice("lock-timeout", {
            meet: () => bed.up("a c", { timeouts: { lock: "1s" } }),
            advice: /Let the other run finish/,
            follow: () => (resume(), first.then(() => bed.up("a c"))),
            expectHealthy: () => bed.expectHealthy("a c"),
        });
    });

    test("a cancelled run, which has left no member half-way", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("kept");
        const cancelledAt = (call: Parameters<typeof once>[0]) => {
            const cancelling = new AbortController();
            bed.before = once(call, () => cancelling.abort());
            return { cancel: cancelling.signal };
        };
        await expect(bed.up("a b c", { cancel: AbortSignal.abort() })).rejects.toThrow("[cancelled]");
        await bed.expectHealthy("a");

        await expect(bed.up("b c d", cancelledAt(is("start", "b")))).rejects.toThrow("[cancelled]");
        const { observed } = await bed.survey("a b c d");
        expect(observed.quorum!.members.length).toBeGreaterThan(2);
        expect(observed.quorum!.members.filter(({ isLearner }) => isLearner)).toEqual([]);
        await bed.up("b c d");

        const settings = { "max-txn-ops": 7 };
        bed.calls.length = 0;
        await followAdvice("cancelled", {
            meet: () => bed.up("b c d", { settings, ...cancelledAt(is("stop")) }),
            advice: /Run the same command again/,
            async follow() {
                expect(bed.calls.filter(is("stop"))).toHaveLength(1);
                await bed.expectHealthy("b c d");
                await bed.up("b c d", { settings });
            },
            expectHealthy: () => bed.expectHealthy("b c d", ["kept"]),
        });
    });

    test("a downgrade by two minors, and one beside a replacement", async (context) => {
        const bed = await Bed.running(context, "a", { version: "3.7.4" });
        await bed.put("kept");
        await followAdvice("long-downgrade", {
            meet: () => bed.up("a", { version: "3.5.36", downgradeTo: "3.5" }),
            advice: /newest (3\.6)/,
            follow: ([, minor]) => bed.up("a", { version: `${minor}.17`, downgradeTo: minor }),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });

        const downgrade = { version: "3.5.36", downgradeTo: "3.5" };
        await followAdvice("replace-in-downgrade", {
            meet: () => bed.up("b", downgrade),
            advice: /one of the two changes/,
            follow: () => bed.up("b", { version: "3.6.17" }).then(() => bed.up("b", downgrade)),
            expectHealthy: () => bed.expectHealthy("b", ["kept"]),
        });
        expect(await bed.versions("b")).toEqual(["3.5.36"]);
    });
});
