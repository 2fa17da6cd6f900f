import { randomBytes } from "node:crypto";
import { once as eventOf } from "node:events";
import { createServer } from "node:net";
import { describe, expect, test, type TestContext } from "vitest";
import { followAdvice } from "../support/advice";
import { Bed, is, once } from "../support/bed";
import { until } from "../support/system/waiting";

/** A joiner then needs a snapshot, which the leader must bring to its peer URL. The log it could fetch for itself. */
async function withCompactedLog(context: TestContext, valueBytes = 1) {
    const bed = await Bed.running(context, "a", { settings: { "snapshot-count": 10, "snapshot-catchup-entries": 5 } });
    await bed.ask("a", async (etcd) => {
        for (let key = 0; key < 40; key++) await etcd.put(`k${key}`).value(randomBytes(valueBytes));
    });
    return bed;
}

describe.concurrent("growing", () => {
    test.for(["3.5.36", "3.6.17", "3.7.4"])(
        "goes from one member to five, one change at a time, on %s",
        async (version, context) => {
            const bed = await Bed.running(context, "a", { version, tls: true });
            const witness = bed.witness("a");
            await bed.up("a b c d e");
            await bed.expectVoters("a b c d e");
            await witness.verify(bed.urls("a b c d e"));
            expect((await bed.driver("e").inspect()).ticket).not.toContain("strict-reconfig-check");
        },
    );

    test("proves every newcomer before any vote changes", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.up("a b c");
        expect(bed.membershipChanges().join(" ")).toMatch(/^MemberAdd MemberAdd( MemberPromote){2,}$/);
    });

    test("waits out etcd's five-second refusal, and says why", async (context) => {
        const bed = await Bed.running(context, "a b");
        const lines: string[] = [];
        // A restart begins the five seconds anew.
        bed.before = once(is("park", "c"), async () => {
            const leaderIsA = await bed.ask("a", (etcd) =>
                etcd.maintenance.status().then((s) => s.leader === s.header.member_id),
            );
            const follower = leaderIsA ? "b" : "a";
            await bed.kill(follower);
            await bed.driver(follower).start("3.6.17");
            await until("it is back", () => bed.members(follower).catch(() => false));
        });
        await bed.up("a b c", { onStatus: (line) => lines.push(line) });
        await bed.expectVoters("a b c");
        expect(lines).toContainEqual(expect.stringMatching(/^step 1 of 3: add c as a learner \(etcd allows it once/));
    });

    test("joins by snapshot on an idle cluster whose log is compacted", async (context) => {
        const bed = await Bed.running(context, "a", { settings: { "snapshot-count": 1000 } });
        await bed.ask("a", async (etcd) => {
            for (let batch = 0; batch < 60; batch++) {
                await Promise.all(
                    Array.from({ length: 100 }, (_, key) => etcd.put(`k${batch}-${key}`).value("v").exec()),
                );
            }
        });
        await bed.up("a b");
        await bed.expectVoters("a b");
        expect(await bed.ask("b", (etcd) => etcd.getAll().prefix("k").count())).toBe(6000);
        expect(await bed.driver("b").readLog()).toMatch(/applied snapshot|recovered v3 backend from snapshot/);
    });

    test("does not promote a learner that dies after it has caught up", async (context) => {
        const bed = await Bed.running(context, "a");
        // The lock is confirmed between the look that finds the learner ready and the step that promotes it.
        let learnerHasAnswered = false;
        bed.after = (call) => void (learnerHasAnswered ||= is("Status", "b")(call));
        let promoting = false;
        const onStatus = (line: string) => (promoting ||= line.includes("promote b"));
        const kill = once(
            (call) => promoting && is("Status", "a")(call),
            () => bed.kill("b"),
        );
        const pidsAtPromotion: number[] = [];
        bed.before = (call) =>
            call.method === "MemberPromote" ? pidsAtPromotion.push(bed.pids("b").length) : kill(call);

        await bed.up("a b", { onStatus });
        expect([learnerHasAnswered, kill.fired]).toEqual([true, true]);
        expect(new Set(pidsAtPromotion)).toEqual(new Set([1]));
        await bed.expectVoters("a b");
    });
});

describe.concurrent("a join that fails", () => {
    test("withdraws its learner, shows the node's log, and lets another node join", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const before = await bed.members("a");
        await bed.declare("d");
        const squatter = createServer((socket) => socket.destroy()).listen(bed.optionsOf("d").ports.peer, "127.0.0.1");
        context.onTestFinished(() => void squatter.close());
        await eventOf(squatter, "listening");

        await followAdvice("failed-join", {
            meet: () => bed.up("a b c d"),
            advice: /Joining d failed: it cannot start[^]*address already in use[^]*add "(\w+)" to the cluster's `replace`/,
            async follow([, name]) {
                expect(await bed.members("a")).toEqual(before);
                await bed.up("a b c d".replace(name, "e"));
            },
            expectHealthy: () => bed.expectHealthy("a b c e"),
        });
    });

    test("names a missing program", async (context) => {
        const bed = await Bed.running(context, "a");
        bed.before = (call) => is("start", "b")(call) && bed.driver("b").start("3.6.99");
        await followAdvice("failed-join", {
            meet: () => bed.up("a b"),
            advice: /Joining b failed: it cannot start: .*etcd 3.6.99[^]*Fix the cause/,
            async follow() {
                await bed.expectVoters("a");
                bed.before = () => {};
                await bed.up("a b");
            },
            expectHealthy: () => bed.expectHealthy("a b"),
        });
    });

    test("tells a slow learner from a dead one, and waits as long as it is told to", async (context) => {
        const bed = await withCompactedLog(context, 200_000);
        const link = await bed.declareBehindLink("b");
        link.bytesPerSecond = 100_000;
        await expect(bed.up("a b", { timeouts: { join: "8s" } })).rejects.toThrow(
            /Joining b failed: it is alive but slow, and has not caught up in 8 s \(`timeouts.join`\): receiving a snapshot/,
        );
        await bed.expectVoters("a");

        const onStatus = (line: string) =>
            line.endsWith("catch up: receiving a snapshot") && (link.bytesPerSecond = Infinity);
        await bed.up("a b", { onStatus });
        expect(link.bytesPerSecond).toBe(Infinity);
        await bed.expectVoters("a b");
    });
});

// A name that does not resolve and an address that refuses are the same to etcd, and no test here may ask DNS.
describe.concurrent("a joiner that its peers", () => {
    test("reach late is waited for, while the voters serve", async (context) => {
        const bed = await withCompactedLog(context);
        const witness = bed.witness("a");
        const link = await bed.declareBehindLink("b");
        link.cut();
        bed.after = once(is("start", "b"), () => {
            const writes = witness.acknowledged.length;
            void until("writes go on", () => witness.acknowledged.length > writes + 50).then(() => link.mend());
        });
        await bed.up("a b");
        await bed.expectVoters("a b");
        await witness.verify(bed.urls("a b"));
    });

    test("never reach is withdrawn, while the voters serve", async (context) => {
        const bed = await withCompactedLog(context);
        const witness = bed.witness("a");
        (await bed.declareBehindLink("b")).cut();
        await expect(bed.up("a b", { timeouts: { join: "4s" } })).rejects.toThrow(/Joining b failed: .* 4 s/);
        await bed.expectVoters("a");
        await witness.verify(bed.urls("a"));
    });
});
