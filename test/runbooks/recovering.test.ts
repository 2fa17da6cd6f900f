import { describe, expect, test } from "vitest";
import { Bed, is } from "../support/bed";
import { until } from "../support/system/waiting";

const RECOVER = { recover: "recover:lost-quorum-1" };

describe.concurrent("a lost quorum", () => {
    test("is recovered from the survivor that is furthest ahead, and old members that return take no part", async (context) => {
        const bed = await Bed.running(context, "a b c d e");
        await bed.driver("a").stop();
        await until("the others take a write", () => bed.put("newest", "b").catch(() => false));
        for (const name of "cde") await bed.kill(name);
        bed.before = ({ method, node }) => {
            if (method === "inspect" && "cde".includes(node)) throw new Error("no route to host");
        };
        const timeouts = { start: "10s" };
        // Those three may be a quorum, so no recovery is advised until they are given up.
        const unsure = await bed.up("a b c d e", { timeouts }).then(String, String);
        expect(unsure).toMatch(/a: running, not serving, with data, at raft index \d+[^]*replace: \["c","d","e"\]/);
        expect(unsure).not.toContain("recover:");
        await expect(bed.up("a b x", { timeouts })).rejects.toThrow(
            /these are off: c, d, e[^]*recover from [ab], [^]*recover: "lost-quorum-1"/,
        );

        await bed.up("a b x", { ...RECOVER, timeouts });
        // The old majority is back, and has a quorum of its own.
        for (const name of "cde") await bed.driver(name).start("3.6.17");
        await until("they take a write", () => bed.put("split", "c").catch(() => false));
        for (const name of "abx") await bed.put(`through ${name}`, name);
        expect(await bed.contents("a b x")).toEqual(["newest", "through a", "through b", "through x"]);
        expect((await bed.members("a")).map(({ name }) => name)).toEqual(["a", "b", "x"]);

        bed.before = () => {};
        await bed.up("a b c", RECOVER);
        expect(await bed.contents("a b c")).not.toContain("split");
    });

    test("leaves one member though a raft snapshot holds a learner, and a later restart forces nothing", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: { "snapshot-count": 5 } });
        await bed.upUntil("a b c d", is("start", "d"));
        for (let count = 0; count < 30; count++) await bed.put("k", "b");
        for (const name of "acd")
            await until("it has data", async () => (await bed.driver(name).inspect()).hasData).then(() =>
                bed.wipe(name),
            );
        await bed.kill("b");

        let first: string[] = [];
        bed.before = async ({ method }) => {
            if (method === "MemberAdd" && first.length === 0) first = (await bed.members("b")).map(({ name }) => name);
        };
        await bed.up("a b c", { ...RECOVER, timeouts: { start: "10s" } });
        expect(first).toEqual(["b"]);

        const members = await bed.members("b");
        await bed.kill("b");
        await bed.up("a b c", RECOVER);
        expect(await bed.members("b")).toEqual(members);
        expect(await bed.contents("a b c")).toEqual(["k"]);
    });

    test("is cured by starting members where that is enough, though a recovery was asked for", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const { clusterId } = bed;
        for (const name of "abc") await bed.kill(name);
        await bed.up("a b c", RECOVER);
        expect(bed.clusterId).toBe(clusterId);
    });

    test("shows the raft index of a survivor that cannot start, from its files", async (context) => {
        const bed = await Bed.running(context, "a b");
        await bed.put("k");
        const { raftAppliedIndex } = await bed.ask("a", (etcd) => etcd.maintenance.status());
        await bed.wipe("b");
        await bed.driver("a").stop();
        bed.before = ({ method }) => {
            if (method === "start") throw new Error("no such program");
        };
        const index = /a: stopped, with data, at raft index (\d+)/.exec(await bed.up("a b").then(String, String))?.[1];
        expect(Number(index)).toBeGreaterThanOrEqual(Number(raftAppliedIndex));
    });
});
