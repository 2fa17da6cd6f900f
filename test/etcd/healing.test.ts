import { cpSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { Bed, is } from "../support/bed";
import { signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";

describe.concurrent("members that have their data", () => {
    test("return by themselves after a full stop, with no run", async (context) => {
        const bed = await Bed.running(context, "a b c", { tls: true });
        await bed.ask("a", (etcd) => etcd.put("kept").value("yes"));
        const before = await bed.members("a");
        for (const name of "abc") await bed.driver(name).stop();
        for (const name of "abc") await bed.driver(name).start("3.6.17");

        expect(await until("there is a quorum", () => bed.members("c").catch(() => false))).toEqual(before);
        expect(await bed.ask("c", (etcd) => etcd.get("kept").string())).toBe("yes");
        expect((await bed.survey("a b c")).clusterId).toBe(bed.clusterId);
    });

    test("are started by a run, with no membership call", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const before = await bed.members("a");
        for (const name of "abc") await bed.kill(name);
        await bed.up("a b c");
        expect(await bed.members("a")).toEqual(before);
        expect(bed.membershipChanges()).toEqual([]);
    });

    test("get a new ticket if theirs is damaged", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const before = await bed.members("a");
        await bed.kill("b");
        writeFileSync(join(bed.optionsOf("b").folder, "etcd.json"), '{ "name": ');
        await bed.up("a b c");
        expect(await bed.members("b")).toEqual(before);
    });

    test("rejoin under new ids after a shrink, with their old data set aside", async (context) => {
        const bed = await Bed.running(context, "a b c d e");
        const before = await bed.members("a");
        await bed.up("a b c");
        await bed.expectVoters("a b c");
        await bed.up("a b c d e");
        await bed.expectVoters("a b c d e");
        expect((await bed.members("a")).map(({ id }, index) => id === before[index].id)).toEqual([
            true,
            true,
            true,
            false,
            false,
        ]);
        expect(readdirSync(bed.optionsOf("e").folder).join()).toContain("data.set-aside-");
    });
});

describe.concurrent("a member that has lost its data", () => {
    test.for(["a", "c"])(
        "stays down when started by hand, until a run rejoins it under a new id: %s",
        async (name, context) => {
            const bed = await Bed.running(context, "a b c", { tls: true });
            const idOf = async () => (await bed.members("b")).find((member) => member.name === name)!.id;
            const oldId = await idOf();
            await bed.wipe(name);

            await bed.driver(name).start("3.6.17");
            await until("it has exited", () => bed.pids(name).length === 0);
            expect(await bed.driver(name).inspect()).toMatchObject({ hasData: false });

            await bed.up("a b c");
            await bed.expectVoters("a b c");
            expect(await idOf()).not.toBe(oldId);
        },
    );

    test("never founds a cluster while its peers cannot be reached", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const { clusterId } = bed;
        await bed.wipe("a");
        bed.before = ({ node }) => {
            if (node !== "a") throw new Error("no route to host");
        };
        // Not even when the stack has forgotten that there is one.
        for (bed.status.clusterId of [undefined, clusterId]) {
            await expect(bed.up("a b c", { timeouts: { start: "2s" } })).rejects.toThrow(
                /no quorum[^]*b: cannot be reached/,
            );
            expect(bed.pids("a")).toEqual([]);
        }

        bed.before = () => {};
        await bed.up("a b c");
        expect(bed.clusterId).toBe(clusterId);
        await bed.expectVoters("a b c");
    });

    test("is rebuilt even though it still runs", async (context) => {
        const bed = await Bed.running(context, "a b c");
        rmSync(bed.driver("b").layout.dataDir, { recursive: true });
        await bed.up("a b c");
        await bed.expectVoters("a b c");
        expect(await bed.driver("b").inspect()).toMatchObject({ hasData: true });
    });

    test("stops the run when it takes the quorum with it, and the survivor is untouched", async (context) => {
        const bed = await Bed.running(context, "a b c", { timeouts: { start: "2s" } });
        const survivor = bed.pids("c");
        await bed.wipe("a");
        await bed.wipe("b");
        await expect(bed.up("a b c")).rejects.toThrow(
            /no quorum[^]*a: stopped, no data[^]*c: running, not serving, with data/,
        );
        expect(bed.pids()).toEqual(survivor);
    });

    test("is not replaced by an empty cluster when it was the only one", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.kill("a");
        rmSync(bed.optionsOf("a").folder, { recursive: true });
        await expect(bed.up("a")).rejects.toThrow("never starts an empty cluster in its place");
        expect(bed.pids()).toEqual([]);
    });
});

describe.concurrent("a voter that is beyond repair", () => {
    test("blocks growth while it is frozen and cannot be ended, and can be replaced", async (context) => {
        const bed = await Bed.running(context, "a b c");
        signalIfAlive(bed.pids("c")[0], "SIGSTOP");
        bed.before = (call) => is("stop", "c")(call) && Promise.reject(new Error("it waits for its disk"));
        await followAdvice("voter-down", {
            meet: () => bed.up("a b c d e", { timeouts: { start: "4s" } }),
            advice: /add "(\w+)" to the cluster's `replace`/,
            async follow([, name]) {
                expect(bed.membershipChanges()).toEqual([]);
                expect(bed.callsOf("stop")).toEqual(["c"]);
                bed.before = () => {};
                await bed.up("a b c".replace(name, "d"));
            },
            expectHealthy: () => bed.expectHealthy("a b d"),
        });
        expect(bed.membershipChanges()[0]).toBe("MemberRemove");
    });

    test("is left untouched if it holds another cluster's files", async (context) => {
        const [bed, other] = await Promise.all([Bed.running(context, "a"), Bed.running(context, "x")]);
        await other.kill("x");
        await bed.declare("b");
        cpSync(other.optionsOf("x").folder, bed.optionsOf("b").folder, { recursive: true });
        const before = await bed.driver("b").inspect();

        await expect(bed.up("a b")).rejects.toThrow(
            "Cannot use b: it holds the member x of a cluster that this stack does not know",
        );
        expect(await bed.driver("b").inspect()).toEqual(before);
    });
});

test.concurrent(
    "the witness of the other tests notices two voters down at once, and a write that is gone",
    async (context) => {
        const bed = await Bed.running(context, "a b c");
        const [sampler, writer] = [bed.witness("a b c"), bed.witness("a b c")];
        writer.outageExpected = true;
        await until("both have begun", () => sampler.lists.length > 0 && writer.acknowledged.length > 0);
        await Promise.all([bed.kill("a"), bed.kill("b")]);
        await until("the sampler has looked", () => sampler.suspicion);
        await bed.up("a b c");
        await until("it has seen the quorum return", () => !sampler.suspicion);
        expect(sampler.breaches).toEqual(["only 1 voters answered: a, b, c"]);

        await bed.ask("a", (etcd) => etcd.delete().key(writer.acknowledged[0]));
        await expect(writer.verify(bed.urls("a b c"))).rejects.toMatchObject({
            actual: expect.toSatisfy((lost) => String(lost).includes(writer.acknowledged[0])),
        });
    },
);
