import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { Bed, is } from "../support/bed";

const FATAL = { "auth-token": "no-such-kind" };

describe.concurrent("a change of settings", () => {
    test("with a new version and size restarts each old member once, and no leader, with the others running", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const witness = bed.witness("a b c");
        const stoppedLeaders: string[] = [];
        const othersServing: number[] = [];
        bed.before = async ({ method, node }) => {
            if (method !== "stop" || !"abc".includes(node)) return;
            if ((await bed.leader()) === node) stoppedLeaders.push(node);
            const answers = await Promise.allSettled([..."abcde"].map((name) => bed.members(name)));
            othersServing.push(answers.filter(({ status }) => status === "fulfilled").length - 1);
        };
        await bed.up("a b c d e", { version: "3.7.4", settings: { "max-txn-ops": 7 } });

        expect(othersServing).toEqual([4, 4, 4]);
        // A learner that came by snapshot is restarted too.
        expect(bed.callsOf("stop")).toEqual([...new Set(bed.callsOf("stop"))]);
        expect(stoppedLeaders).toEqual([]);
        expect(await bed.versions("a b c d e")).toEqual(Array(5).fill("3.7.4"));
        const eightPuts = Array.from({ length: 8 }, (_, key) => ({ request_put: { key: Buffer.from(`k${key}`) } }));
        await expect(bed.ask("a", (etcd) => etcd.kv.txn({ success: eightPuts }))).rejects.toThrow(
            "too many operations",
        );
        await witness.verify(bed.urls("a b c d e"));
    });

    test("goes first to a member that is stopped, though it is last in order", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const witness = bed.witness("a b c");
        await bed.kill("c");
        await bed.up("a b c", { settings: { "max-txn-ops": 7 } });
        expect(bed.callsOf("start")[0]).toBe("c");
        expect(bed.callsOf("start").toSorted()).toEqual(["a", "b", "c"]);
        await witness.verify(bed.urls("a b c"));
    });

    test("that etcd refuses costs one member for a moment, also after an interruption", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: { "max-txn-ops": 7 } });
        const witness = bed.witness("a b c");
        const before = bed.pids();
        await bed.upUntil("a b c", is("start"), { settings: FATAL });
        await followAdvice("rolled-back", {
            meet: () => bed.up("a b c", { settings: FATAL }),
            advice: /The change failed on \w: it cannot start[^]*invalid auth options[^]*on etcd 3.6.17, and serves[^]*Correct the change or/,
            async follow() {
                await bed.expectVoters("a b c");
                const after = bed.pids();
                expect(after.filter((pid) => before.includes(pid))).toHaveLength(2);
                await bed.up("a b c");
                expect(bed.pids()).toEqual(after);
            },
            expectHealthy: () => bed.expectVoters("a b c"),
        });
        await witness.verify(bed.urls("a b c"));
    });

    test.for(["a", "a b c"])("that cannot be written leaves [%s] running as it was", async (names, context) => {
        const bed = await Bed.running(context, names);
        bed.before = ({ method }) => {
            if (method === "writeTicket") throw new Error("no space left on device");
        };
        await expect(bed.up(names, { settings: { "max-txn-ops": 7 } })).rejects.toThrow(
            /no space left on device[^]*and serves/,
        );
        await bed.expectVoters(names);
    });

    test("that cannot be taken back either ends the run", async (context) => {
        const bed = await Bed.running(context, "a b c");
        bed.before = ({ method }) => {
            if (method === "writeTicket" && bed.callsOf("start").length > 0) throw new Error("no space left on device");
        };
        await expect(bed.up("a b c", { settings: FATAL, timeouts: { change: "3s" } })).rejects.toThrow(
            /Could not put \w back as it was.*no space left on device/,
        );
    });

    test("that leaves the only member running and mute is rolled back", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true });
        const settings = { "tls-max-version": "TLS1.2", "cipher-suites": ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"] };
        await expect(bed.up("a", { settings, timeouts: { start: "10s" } })).rejects.toThrow(
            /failed on a: it runs, but does not serve[^]*and serves/,
        );
        await bed.expectVoters("a");
    });
});

test.concurrent.for(["3.5.36", "3.6.17", "3.7.4"])("etcd %s takes up the defaults", async (version, context) => {
    const bed = await Bed.running(context, "a", { version });
    const log = await bed.driver("a").readLog();
    expect(log).toMatch(/"quota-backend-bytes":4294967296/);
    expect(log).toMatch(/"auto-compaction-mode":"periodic","auto-compaction-retention":"1h0m0s"/);
    expect(log).toMatch(version.startsWith("3.5") ? /"compact-check-time-enabled":true/ : /CompactHashCheck=true/);
    const metrics = await fetch(`http://${bed.driver("a").layout.listen.metrics}/metrics`);
    expect(await metrics.text()).toContain("etcd_server_has_leader 1");
});
