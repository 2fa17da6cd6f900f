import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { Bed, is, once } from "../support/bed";
import { signalIfAlive } from "../support/system/processes";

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

test.concurrent(
    "addresses that all change behind the stack's back are diagnosed, and the data is left alone",
    async (context) => {
        const bed = await Bed.create(context);
        const links = await Promise.all([..."abc"].map((name) => bed.declareBehindLink(name)));
        await bed.up("a b c");
        await bed.ask("a", (etcd) => etcd.put("k").value("v").exec());
        const members = await bed.members("a");
        bed.calls.length = 0;

        for (const link of links) link.cut();
        await followAdvice("no-quorum", {
            meet: () => bed.up("x y z"),
            advice: /addresses have changed, change them back/,
            async follow() {
                expect(
                    bed.calls.filter(({ method }) => /^(start|stop|park|writeTicket|Member[APRU])/.test(method)),
                ).toEqual([]);
                for (const link of links) link.mend();
                await bed.up("a b c");
            },
            expectHealthy: () => bed.expectHealthy("a b c", ["k"]),
        });
        expect(await bed.members("a")).toEqual(members);
    },
);

test("a ticket that once could not be written does not hide the later ones", async (context) => {
    const bed = await Bed.running(context, "a b c");
    const failure = once(is("writeTicket", "c"), () => Promise.reject(new Error("the connection was lost")));
    bed.before = failure;
    await bed.up("a b");
    expect(failure.fired).toBe(true);
    await bed.expectVoters("a b");
});

test("the platform is told of the nodes that wait for their turn, unless they need the room of a leaving voter", async (context) => {
    const bed = await Bed.create(context, { version: "3.5.36" });
    const told: string[] = [];
    bed.driverChanges = (name) => ({
        reserve: async () => void told.push(name),
        cancelReservation: () => Promise.reject(new Error("which must not fail the run")),
    });
    await bed.up("a b c");
    expect(told.splice(0)).toEqual(["b", "c"]);
    // etcd 3.5 has room for one learner, so `b` leaves before `e` starts.
    await bed.up("a d e");
    expect(told).toEqual([]);
});

test("the fourth and fifth nodes are not placed before the first three, whose zones matter most", async (context) => {
    const bed = await Bed.create(context);
    bed.driverChanges = (node) => ({ reserve: async () => void bed.calls.push({ node, method: "reserve" }) });
    await bed.up("a b c d e");
    const calls = bed.calls.filter(({ method }) => method === "reserve" || method === "start");
    expect([...new Set(calls.map(({ method, node }) => `${method} ${node}`))].join(", ")).toBe(
        "start a, reserve b, reserve c, start b, start c, start d, reserve e, start e",
    );
});

test.concurrent.for(["shrink", "destroy"])(
    "a %s holds off evictions before it leaves two voters",
    async (operation, context) => {
        const bed = await Bed.running(context, "a b c");
        const events: (number | string)[] = [];
        bed.driverChanges = () => ({ expectVoters: async (count) => void events.push(count) });
        bed.before = ({ method }) => void (method === "MemberRemove" && events.push("remove"));

        await (operation === "shrink" ? bed.up("a") : bed.destroy());

        // etcd refuses a removal for 5 s after a promotion, so it is tried again.
        expect(events.join(" ")).toMatch(
            operation === "shrink" ? /^(4 remove )+(remove )+1$/ : /^(4 remove ?)+( ?remove)+$/,
        );
    },
);
