import { describe, expect, test } from "vitest";
import { Bed, is, once } from "../support/bed";
import { signalIfAlive } from "../support/scratch";

describe.concurrent("replacing every node", () => {
    test("keeps each old one until its successor serves, with a joiner that needs 60 s and an interruption", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const witness = bed.witness("a b c");
        const interrupt = new AbortController();
        let waits = 0;
        const slowJoin = once(is("start", "y"), () => {
            const [pid] = bed.pids("y");
            signalIfAlive(pid, "SIGSTOP");
            setTimeout(signalIfAlive, 60_000, pid, "SIGCONT");
        });
        bed.after = (call) => {
            if (is("Alarm")(call) && slowJoin.fired && ++waits === 2) interrupt.abort(new Error("interrupted"));
            return slowJoin(call);
        };
        await expect(bed.up("x y z", { signal: interrupt.signal })).rejects.toThrow("interrupted");
        expect((await bed.members("a")).filter(({ isLearner }) => !isLearner).map(({ name }) => name)).toEqual([
            "a",
            "b",
            "c",
        ]);

        const servingAtRemoval: number[] = [];
        bed.before = async ({ method }) => {
            if (method !== "MemberRemove") return;
            const answers = await Promise.allSettled([..."abcxyz"].map((name) => bed.members(name)));
            servingAtRemoval.push(answers.filter(({ status }) => status === "fulfilled").length);
        };
        await bed.up("x y z");
        expect(new Set(servingAtRemoval)).toEqual(new Set([4]));
        await bed.expectVoters("x y z");
        expect(new Set(witness.takeVoterCounts())).toEqual(new Set([3, 4]));
        await witness.verify(bed.urls("x y z"));
    });

    test("works on 3.5, with room for one learner, while the cluster shrinks", async (context) => {
        const bed = await Bed.running(context, "a b c", { version: "3.5.36", tls: true });
        const witness = bed.witness("a b c");
        await bed.up("x y");
        await bed.expectVoters("x y");
        await witness.verify(bed.urls("x y"));
    });
});

describe.concurrent("a change that etcd reads at start", () => {
    test("restarts each member once, the leader last, with the others running", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const witness = bed.witness("a b c");
        const othersServing: number[] = [];
        bed.before = async ({ method }) => {
            if (method !== "stop") return;
            const answers = await Promise.allSettled([..."abc"].map((name) => bed.members(name)));
            othersServing.push(answers.filter(({ status }) => status === "fulfilled").length - 1);
        };
        await bed.up("a b c", { version: "3.7.4", settings: { "max-txn-ops": 7 } });

        expect(othersServing).toEqual([2, 2, 2]);
        expect(bed.calls.map(({ method }) => method).filter((method) => /stop|MoveLeader/.test(method))).toEqual([
            "stop",
            "stop",
            "MoveLeader",
            "stop",
        ]);
        for (const name of "abc")
            expect(await bed.ask(name, (etcd) => etcd.maintenance.status())).toMatchObject({ version: "3.7.4" });
        const eightPuts = Array.from({ length: 8 }, (_, key) => ({ request_put: { key: Buffer.from(`k${key}`) } }));
        await expect(bed.ask("a", (etcd) => etcd.kv.txn({ success: eightPuts }))).rejects.toThrow(
            "too many operations",
        );
        await witness.verify(bed.urls("a b c"));
    });

    test("that etcd refuses costs one member, and is cured by taking it back", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await expect(bed.up("a b c", { settings: { "auth-token": "no-such-kind" } })).rejects.toThrow(
            /is down: it cannot start[^]*invalid auth options/,
        );
        expect(bed.pids()).toHaveLength(2);
        await bed.up("a b c");
        await bed.expectVoters("a b c");
    });

    test("that leaves the only member running and mute is cured by taking it back", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true });
        const settings = { "tls-max-version": "TLS1.2", "cipher-suites": ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"] };
        await expect(bed.up("a", { settings, timeouts: { start: "3s" } })).rejects.toThrow("a: running, not serving");
        await bed.up("a");
        await bed.expectVoters("a");
    });

    test("is refused before any restart if it skips a minor", async (context) => {
        const bed = await Bed.running(context, "a", { version: "3.5.36" });
        const pids = bed.pids();
        await expect(bed.up("a", { version: "3.7.4" })).rejects.toThrow("one minor at a time");

        expect(bed.pids()).toEqual(pids);
    });
});
