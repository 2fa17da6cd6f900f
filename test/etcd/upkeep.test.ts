import type { Etcd3 } from "etcd3";
import { describe, expect, test, vi } from "vitest";
import { Audit } from "../../reconciler/observe/audit";
import { noticesOf } from "../../reconciler/report/notices";
import { followAdvice } from "../support/advice";
import { Bed, is } from "../support/bed";
import { corruptValue, raiseCorrupt, loseKey } from "../support/corrupt";
import { until } from "../support/system/waiting";
import type { Cleanup } from "../support/system/scratch";

const TINY = { "quota-backend-bytes": 3_000_000 };

const put = (etcd: Etcd3, bytes: number) => etcd.put("k").value("v".repeat(bytes)).exec();
const alarms = async (etcd: Etcd3) => (await etcd.maintenance.alarm({ action: "Get" })).alarms;

/** With small values. Large ones leave so many free pages that defragmenting would make room. */
async function fill(bed: Bed) {
    const putUntilRefused = async (etcd: Etcd3) => {
        for (;;) await put(etcd, 8_000);
    };
    await expect(bed.ask("a", putUntilRefused)).rejects.toThrow("space exceeded");
    await until("every member is full", async () => {
        const { nodes } = (await bed.survey("a b c")).observed;
        return nodes.every(({ database }) => database && database.inUse >= 0.9 * database.quota);
    });
}

async function free(etcd: Etcd3) {
    const { header } = await etcd.delete().key("k").exec();
    await etcd.kv.compact({ revision: header.revision, physical: true });
}

async function notices(bed: Bed, names: string, { isQuick = false } = {}) {
    const audit = new Audit({ deadlineMs: 30_000, isQuick }, expect.unreachable);
    return noticesOf((await bed.survey(names, audit)).observed, undefined).join("\n");
}

/** Pages that a compaction has freed count as unused only after later commits. */
function untilUnused(bed: Bed, names: string, bytes: number) {
    return until("the space shows as unused", async () => {
        await bed.ask("a", (etcd) => etcd.delete().key("k").exec());
        const { nodes } = (await bed.survey(names)).observed;
        return nodes.every(({ database }) => database && database.size - database.inUse > bytes);
    });
}

describe.concurrent("a full database", () => {
    test("is reported, keeps new members out, and is cured by a higher quota", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: TINY });
        await fill(bed);
        expect(await notices(bed, "a b c")).toMatch(
            /alarm: NOSPACE on \w[^]*database of a takes [\d.]+ MiB of its quota of 2.9 MiB/,
        );
        await followAdvice("alarm", {
            meet: () => bed.up("a b c d"),
            advice: /alarm: NOSPACE on \w[^]*Raise "quota-backend-bytes"/,
            async follow() {
                expect(bed.membershipChanges()).toEqual([]);
                // The member that is about to leave needs the higher quota too, or its successor could not join.
                await bed.up("a b d", { settings: {} });
            },
            expectHealthy: () => bed.expectHealthy("a b d"),
        });
        await bed.ask("d", (etcd) => put(etcd, 100_000));
        expect(await notices(bed, "a b d")).toBe("");
    });

    test("leaves an alarm that outlives its member, which is shown as such and does not block the repair", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: TINY });
        await fill(bed);
        await bed.ask("c", async (etcd) => {
            // Whichever member notices first raises it, so `c` may not have.
            const memberID = (await etcd.maintenance.status()).header.member_id;
            await etcd.maintenance.alarm({ action: "Activate", memberID, alarm: "Nospace" });
        });
        await bed.wipe("c");
        await followAdvice("alarm", {
            meet: () => bed.up("a b d"),
            advice: /NOSPACE left by the former member \w+[^]*delete keys, compact, and set `defragmentAboveMiB`/,
            follow: () => bed.ask("a", free).then(() => bed.up("a b d", { defragmentAboveMiB: 1 })),
            expectHealthy: () => bed.expectHealthy("a b d"),
        });
        expect(await bed.ask("a", alarms)).toEqual([]);
    });
});

describe.concurrent("a joiner that replays more of the log than the quota holds", () => {
    /** The log has 5 MB of values, and the database of `a` has none. */
    async function bedWithLongLog(context: Cleanup, version?: string) {
        const bed = await Bed.running(context, "a", { version });
        await bed.ask("a", async (etcd) => {
            for (let count = 0; count < 5; count++) await put(etcd, 1_000_000);
            await free(etcd);
            await etcd.put("kept").value("v").exec();
            await etcd.maintenance.defragment();
        });
        // A compaction so slow, at half a second a key, that the joiner is still at it when it is promoted.
        const prefix = version?.startsWith("3.5.") ? "experimental-" : "";
        const slow = { [`${prefix}compaction-batch-limit`]: 1, [`${prefix}compaction-sleep-interval`]: 500_000_000 };
        bed.defaults.settings = { ...TINY, ...slow };
        await bed.up("a");
        return bed;
    }

    test.for(["3.5.36", "3.6.17", "3.7.4"])(
        "is defragmented on %s before its predecessor leaves, and writes go on",
        async (version, context) => {
            const bed = await bedWithLongLog(context, version);
            await bed.up("b");
            await bed.expectVoters("b");
            const steps = bed.calls.filter(({ method }) => /^(MemberPromote|Defragment|MemberRemove)$/.test(method));
            expect([...new Set(steps.map(({ method }) => method))]).toEqual([
                "MemberPromote",
                "Defragment",
                "MemberRemove",
            ]);
            expect(bed.callsOf("Defragment")).toEqual(["b"]);
            await bed.put("after", "b");
            expect(await bed.contents("b")).toEqual(["after", "kept"]);
            expect(await notices(bed, "b")).toBe("");
        },
    );

    test("takes its alarm along if its join fails", async (context) => {
        const bed = await bedWithLongLog(context);
        await bed.upUntil("a b", is("start", "b"));
        await until("the joiner has raised its alarm", async () => (await bed.ask("a", alarms)).length > 0);
        for (const pid of bed.pids("b")) process.kill(pid, "SIGSTOP");
        const onWarning = vi.fn();
        await expect(bed.up("a b", { timeouts: { join: "2s" }, onWarning })).rejects.toThrow("Joining b failed");
        expect(onWarning).toHaveBeenCalledWith(
            expect.stringContaining("refused writes while it had the alarm NOSPACE"),
        );
        await bed.expectVoters("a");
        await bed.put("after");
    });
});

test.concurrent(
    "members defragment past the threshold, one at a time, never as the leader, and resume",
    async (context) => {
        const bed = await Bed.running(context, "a b c");
        const pausedLeaders: string[] = [];
        bed.before = async ({ method, node }) => {
            if (method === "Defragment" && (await bed.leader()) === node) pausedLeaders.push(node);
        };
        await bed.ask("a", async (etcd) => {
            for (let count = 0; count < 5; count++) await put(etcd, 1_000_000);
            await free(etcd);
        });
        const witness = bed.witness("a b c");
        await untilUnused(bed, "a b c", 4e6);
        await bed.up("a b c", { defragmentAboveMiB: 100 });
        expect(bed.callsOf("Defragment")).toEqual([]);

        await followAdvice("small-quota", {
            meet: () => bed.up("a b c", { settings: TINY }),
            advice: /to 2.9 MiB[^]*Put the old quota back[^]*`defragmentAboveMiB`/,
            async follow() {
                await bed.upUntil("a b c", is("Defragment"), { defragmentAboveMiB: 2 });
                await bed.up("a b c", { defragmentAboveMiB: 2 });
                await bed.up("a b c", { settings: TINY });
            },
            expectHealthy: () => bed.expectVoters("a b c"),
        });
        expect(bed.callsOf("Defragment").toSorted()).toEqual(["a", "b", "c"]);
        expect(pausedLeaders).toEqual([]);
        for (const { database } of (await bed.survey("a b c")).observed.nodes) expect(database?.size).toBeLessThan(2e6);
        await witness.verify(bed.urls("a b c"));
    },
);

describe.concurrent("a corrupt member", () => {
    test.for(["3.5.36", "3.6.17", "3.7.4"])(
        "of %s is found by its hash, and rebuilt from the others though it leads",
        async (version, context) => {
            const bed = await Bed.running(context, "a b c", { version });
            await corruptValue(bed, "b");
            await lead(bed, "b");
            const before = await bed.members("a");
            expect(await notices(bed, "a b c")).toMatch(/hashes differ: a has (\d+), b has (?!\1)\d+, c has \1/);

            await bed.up("a b c");
            expect((await bed.members("a")).map(({ id }, index) => id === before[index].id)).toEqual([
                true,
                false,
                true,
            ]);
            expect(await bed.ask("b", (etcd) => etcd.get("precious").string())).toBe("the right value");
            expect(await notices(bed, "a b c")).toBe("");
        },
    );

    test("with a large database is found by a preview if it lacks a key, and by a run in any case", async (context) => {
        const bed = await Bed.running(context, "a b c");
        for (let count = 0; count < 33; count++) await bed.ask("a", (etcd) => put(etcd, 1_000_000));
        await corruptValue(bed, "b");
        const preview = () => notices(bed, "a b c", { isQuick: true });
        expect(await preview()).toBe("");
        await bed.up("a b c");
        expect(await bed.ask("b", (etcd) => etcd.get("precious").string())).toBe("the right value");

        await loseKey(bed, "c");
        expect(await preview()).toMatch(/hashes differ: a has (\d+), b has \1, c has (?!\1)/);
    });

    test("that etcd's own check has found is rebuilt, and the alarm is cleared", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: { "compact-hash-check-time": 1e9 } });
        await raiseCorrupt(bed, "c");
        expect(await notices(bed, "a b c")).toContain("alarm: CORRUPT on c");

        await bed.up("a b c");
        await bed.expectVoters("a b c");
        expect(await bed.ask("c", (etcd) => etcd.get("precious").string())).toBe("the right value");
    });

    test("of two is left for the user to choose", async (context) => {
        const bed = await Bed.running(context, "a b");
        await corruptValue(bed, "b");
        await followAdvice("corruption", {
            meet: () => bed.up("a b c"),
            advice: /data differs \(a has \d+, b has \d+\)[^]*members that are wrong to the cluster's `replace`/,
            async follow() {
                expect(bed.membershipChanges()).toEqual([]);
                await bed.up("a c");
            },
            expectHealthy: () => bed.expectHealthy("a c"),
        });
        expect(await bed.ask("c", (etcd) => etcd.get("precious").string())).toBe("the right value");
    });
});

async function lead(bed: Bed, name: string) {
    const { header } = await bed.ask(name, (etcd) => etcd.maintenance.status());
    await bed.ask(await bed.leader(), (etcd) => etcd.maintenance.moveLeader({ targetID: header.member_id }));
}
