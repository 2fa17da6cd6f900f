import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { Bed, is } from "../support/bed";

/** Before the fixes for promotions that one of 3.5's two member lists missed. */
const OLD = "3.5.16";

describe.concurrent("an upgrade", () => {
    test("from an old 3.5 that grew and shrank is refused until every member has a late patch, and then reaches 3.7", async (context) => {
        const bed = await Bed.running(context, "a b x", { version: OLD });
        await bed.up("a b c");
        const witness = bed.witness("a b c");
        const members = await bed.members("a");
        const refused = async (version: string) => {
            const pids = bed.pids();
            await bed.up("a b c", { version }).finally(() => expect(bed.pids()).toEqual(pids));
        };
        const expectOn = async (version: string) => {
            expect(await bed.versions("a b c")).toEqual([version, version, version]);
            for (const name of "abc") expect(await bed.members(name)).toEqual(members);
        };
        const upgradeTo = async (version: string) => {
            await bed.up("a b c", { version });
            await expectOn(version);
            const { nodes } = (await bed.survey("a b c")).observed;
            expect(nodes.map(({ storageMinor }) => storageMinor)).toEqual(Array(3).fill(Number(version[2])));
        };

        let started = 0;
        await bed.upUntil("a b c", (call) => is("start")(call) && ++started === 2, { version: "3.5.36" });
        await followAdvice("old-patch", {
            meet: () => refused("3.6.17"),
            advice: /\w runs 3.5.16, .* with 3.5.32 or a later (3.5)/,
            follow: ([, minor]) => bed.up("a b c", { version: `${minor}.36` }),
            expectHealthy: () => expectOn("3.5.36"),
        });
        await followAdvice("long-upgrade", {
            meet: () => refused("3.7.4"),
            advice: /with the newest (3.6) first/,
            follow: ([, minor]) => upgradeTo(`${minor}.17`).then(() => upgradeTo("3.7.4")),
            expectHealthy: () => bed.expectVoters("a b c"),
        });
        await witness.verify(bed.urls("a b c"));
    });

    test.for(["a", "a b c"])(
        "of [%s] halts at a member that cannot start, and puts it back",
        async (names, context) => {
            const bed = await Bed.running(context, names, { version: "3.5.36" });
            await bed.ask("a", (etcd) => etcd.put("k").value("v").exec());
            const upgrade = bed.up(names, { version: "3.6.17", settings: { "auth-token": "no-such-kind" } });
            await expect(upgrade).rejects.toThrow("put back as it was, on etcd 3.5.36, and serves");

            expect(new Set(bed.callsOf("stop")).size).toBe(1);
            expect(new Set(await bed.versions(names))).toEqual(new Set(["3.5.36"]));
            expect(await bed.ask("a", (etcd) => etcd.get("k").string())).toBe("v");
        },
    );

    test("can be taken back, with no downgrade, while a member is still on the old minor", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.upUntil("a b c", is("MoveLeader"), { version: "3.7.4" });
        await bed.up("a b c");
        expect(await bed.versions("a b c")).toEqual(Array(3).fill("3.6.17"));
    });
});

describe.concurrent("a downgrade", () => {
    test("is asked for by name, resumes, and goes from 3.7 to 3.5 with a join at the end", async (context) => {
        const bed = await Bed.running(context, "a b c", { version: "3.7.4" });
        const witness = bed.witness("a b c");
        await followAdvice("unasked-downgrade", {
            meet: () => bed.up("a b c", { version: "3.6.17" }),
            advice: /`downgradeTo: "(.+?)"`/,
            async follow([, downgradeTo]) {
                expect(bed.callsOf("Downgrade")).toEqual([]);
                const first = { version: "3.6.17", downgradeTo };
                await bed.upUntil("a b c", is("Downgrade"), first);
                await bed.upUntil("a b c", is("stop"), first);
                await bed.up("a b c", first);
            },
            expectHealthy: () => bed.expectVoters("a b c"),
        });
        expect(await bed.versions("a b c")).toEqual(Array(3).fill("3.6.17"));

        await bed.up("a b c d", { version: "3.5.36", downgradeTo: "3.5" });
        expect(await bed.versions("a b c d")).toEqual(Array(4).fill("3.5.36"));
        await witness.verify(bed.urls("a b c d"));
    });

    test("that is under way is cancelled by taking the program back", async (context) => {
        const bed = await Bed.running(context, "a b c", { version: "3.7.4" });
        await bed.upUntil("a b c", is("start"), { version: "3.6.17", downgradeTo: "3.6" });
        await bed.up("a b c d");
        expect(await bed.versions("a b c d")).toEqual(Array(4).fill("3.7.4"));
        expect((await bed.survey("a")).observed.quorum?.downgradingTo).toBeUndefined();
    });

    test("works on a single member", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.ask("a", (etcd) => etcd.put("k").value("v").exec());
        await bed.up("a", { version: "3.5.36", downgradeTo: "3.5" });
        expect(await bed.versions("a")).toEqual(["3.5.36"]);
        expect(await bed.ask("a", (etcd) => etcd.get("k").string())).toBe("v");
    });
});
