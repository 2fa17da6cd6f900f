import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Bed, is, once } from "../support/bed";

const JOIN = [is("park", "b"), is("MemberAdd"), is("start", "b"), is("MemberPromote")];
const STEPS = ["parking", "the add", "the start", "the promotion"];
const MOMENTS = STEPS.flatMap((step, index) =>
    ["before", "during", "after"].map((when) => ({ when, step, matches: JOIN[index] })),
);

describe.concurrent("the first member, killed while the second joins,", () => {
    test.for(MOMENTS)("is restarted on its data: $when $step", async ({ when, matches }, context) => {
        const bed = await Bed.running(context, "a");
        await bed.ask("a", (etcd) => etcd.put("kept").value("yes"));
        const [founder] = await bed.members("a");
        // "During" does not wait for the kill, so that it races the call.
        const kill = once(matches, () => (when === "during" ? void setImmediate(() => bed.kill("a")) : bed.kill("a")));
        bed[when === "after" ? "after" : "before"] = kill;

        await bed.up("a b c");

        expect(kill.fired).toBe(true);
        await bed.expectVoters("a b c");
        expect((await bed.members("c"))[0]).toEqual(founder);
        expect(await bed.ask("c", (etcd) => etcd.get("kept").string())).toBe("yes");
    });

    test("stops the run with its log if it cannot start, and nothing more is changed", async (context) => {
        const bed = await Bed.running(context, "a");
        let callsBefore = 0;
        bed.after = once(is("MemberAdd"), async () => {
            await bed.kill("a");
            writeFileSync(join(bed.driver("a").layout.dataDir, "member/snap/db"), "not a database".repeat(1000));
            callsBefore = bed.calls.length;
        });
        await expect(bed.up("a b c")).rejects.toThrow(
            /no quorum[^]*a: stopped, with data; it cannot start[^]*log of a[^]*invalid database/,
        );

        const changes = bed.calls
            .slice(callsBefore)
            .filter(({ method }) => /^(start|stop|park|writeTicket|Member[APR])/.test(method));
        expect(new Set(changes.map(({ node, method }) => `${method} ${node}`))).toEqual(new Set(["start a"]));
    });
});
