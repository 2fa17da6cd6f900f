import { describe, expect, test } from "vitest";
import { reasonToKeep } from "../../planner/facts/guard";
import { Bed, is, once } from "../support/bed";
import { signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";

describe.concurrent("after an interrupted join", () => {
    test("our unstarted learner is kept, and a foreign one is reported and left alone", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.upUntil("a b", is("MemberAdd"));
        const ours = (await bed.members("a")).find(({ isLearner }) => isLearner)!;
        const { peerUrl } = await bed.declare("stranger");
        const added = await bed.ask("a", (etcd) => etcd.cluster.memberAdd({ peerURLs: [peerUrl], isLearner: true }));
        const id = BigInt(added.member.ID).toString(16);

        await expect(bed.up("a b")).rejects.toThrow(`the learner ${id} at ${peerUrl} was not added by this stack`);
        await expect(bed.up("a b")).rejects.toThrow(`etcdctl member remove ${id}`);
        expect((await bed.members("a")).map((member) => member.id)).toEqual(expect.arrayContaining([ours.id, id]));

        await bed.ask("a", (etcd) => etcd.cluster.memberRemove({ ID: added.member.ID }));
        await bed.up("a b");
        expect((await bed.members("b")).find(({ name }) => name === "b")).toMatchObject({
            id: ours.id,
            isLearner: false,
        });
    });

    test.for(["MemberAdd", "start", "MemberPromote"])(
        "a reverted program finds the newcomer in etcd, after %s",
        async (method, context) => {
            const bed = await Bed.running(context, "a");
            await bed.upUntil("a b c", is(method));
            await bed.up("a");
            await bed.expectVoters("a");
            for (const name of "bc")
                expect(reasonToKeep((await bed.survey(name)).observed, bed.spec(name).id)).toBeUndefined();
        },
    );

    test("a learner with a new address is removed and added again, never updated", async (context) => {
        const bed = await Bed.running(context, "a b");
        await bed.upUntil("a b c", is("Status", "c"));
        await bed.declare("c");
        await bed.up("a b c");
        await bed.expectVoters("a b c");
        expect(bed.membershipChanges()).not.toContain("MemberUpdate");

        await bed.kill("a");
        await until("the other two take a write", () =>
            bed.ask("c", (etcd) => etcd.put("k").value("v")).catch(() => false),
        );
    });

    test("a learner is asked for nothing but its status, and a stopped member for nothing", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.upUntil("d a b c", is("Status", "d"));
        await bed.kill("a");
        await until("the others have a leader", () => bed.members("b").catch(() => false));
        bed.calls.length = 0;
        await bed.up("d a b c");

        const etcdCalls = (node: string, end: ReturnType<typeof is>) =>
            bed.calls
                .slice(0, bed.calls.findIndex(end))
                .filter((call) => call.node === node && /^[A-Z]/.test(call.method));
        expect(new Set(etcdCalls("d", is("MemberPromote")).map(({ method }) => method))).toEqual(new Set(["Status"]));
        expect(etcdCalls("a", is("start", "a"))).toEqual([]);
        await bed.expectVoters("d a b c");
    });

    test("a run that knows only removed nodes follows them to where the cluster went", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.ask("a", (etcd) => etcd.put("kept").value("yes"));
        await bed.upUntil("b", is("MemberRemove"));
        await until("the removed member has exited", () => bed.pids("a").length === 0);
        await bed.up("a");
        await bed.expectVoters("a");
        expect(await bed.ask("a", (etcd) => etcd.get("kept").string())).toBe("yes");
    });
});

describe.concurrent("members are told apart", () => {
    // macOS has only 127.0.0.1 unless told otherwise, so there the names alone are alike.
    test("by their whole address and name", async (context) => {
        const bed = await Bed.create(context, { tls: true });
        const hosts = { n1: "127.0.0.2", n10: "127.0.0.21", n11: "127.0.0.22" };
        for (const [name, host] of Object.entries(hosts))
            await bed.declare(name, process.platform === "linux" ? { host } : {});
        await bed.up("n1 n10 n11");
        const [, ...others] = await bed.members("n10");
        await bed.up("n10 n11");
        expect(await bed.members("n10")).toEqual(others);
    });

    test("even after a client has deleted our keys", async (context) => {
        const bed = await Bed.running(context, "a b");
        await bed.ask("a", (etcd) => etcd.delete().all());
        await bed.up("a b");
        expect((await bed.survey("a")).nodes.map(({ name }) => name).sort()).toEqual(["a", "b"]);
    });

    test("and a record that we did not sign leads nowhere", async (context) => {
        const bed = await Bed.running(context, "a");
        const record = JSON.stringify({ node: JSON.stringify(await bed.declare("b")), signature: "none" });
        await bed.ask("a", (etcd) => etcd.put(`/pulumi-etcd-cluster/${bed.clusterId}/nodes/b`).value(record));
        expect((await bed.survey("a")).nodes).toEqual([bed.spec("a")]);
    });
});

describe.concurrent("the lock", () => {
    test("keeps a second run out for longer than its lease, through the loss of every first member", async (context) => {
        const bed = await Bed.running(context, "a");
        const second = once(is("stop", "a"), () =>
            expect(bed.up("c", { timeouts: { lock: "12s" } })).rejects.toThrow(/lock in 12 s .* held by process \d+/),
        );
        bed.after = second;
        await bed.up("b");
        expect(second.fired).toBe(true);
        expect(bed.calls.filter(is("start", "c"))).toEqual([]);
        await bed.expectVoters("b");
        expect(
            await bed.ask("b", (etcd) => etcd.get(`/pulumi-etcd-cluster/${bed.clusterId}/lock`).string()),
        ).toBeNull();
    });
});

describe.concurrent("a destroy", () => {
    test.for(["", "a b c"])(
        "removes members one by one, and stops the last, with a missed answer from [%s]",
        async (late, context) => {
            const bed = await Bed.running(context, "a b c");
            const missing = new Set(late.split(" "));
            const othersListed: number[] = [];
            bed.after = ({ method, node }) => method === "MemberList" && missing.delete(node) && "drop";
            bed.before = async ({ method, node }) => {
                if (method !== "stop") return;
                const members = await Promise.any([..."abc"].map((name) => bed.members(name)));
                othersListed.push(members.filter(({ name }) => name !== node).length);
            };
            await bed.destroy();
            expect(othersListed).toEqual([2, 1, 0]);
            expect(bed.pids()).toEqual([]);
            for (const name of "abc")
                expect(reasonToKeep((await bed.survey(name)).observed, bed.spec(name).id)).toBeUndefined();
        },
    );

    test("ends without a quorum, with a member frozen", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.wipe("a");
        signalIfAlive(bed.pids("b")[0], "SIGSTOP");
        await bed.destroy();
        expect(bed.pids()).toEqual([]);
    });

    test("does nothing under another's stamp", async (context) => {
        const bed = await Bed.running(context, "a", { owner: "old" });
        await bed.up("a", { owner: "new" });
        expect(await bed.destroy({ owner: "old" })).toMatchObject({ code: "superseded" });
        await bed.expectVoters("a");
    });
});
