import { describe, expect, test } from "vitest";
import { Bed, is, once } from "../support/bed";

describe.concurrent("a change that applies, and whose reply is lost", () => {
    test.for(["MemberAdd", "MemberPromote", "MemberRemove", "MoveLeader"])(
        "is found to be done: %s",
        async (method, context) => {
            const bed = await Bed.running(context, "a b c");
            const witness = bed.witness("a b c");
            const applied: string[] = [];
            const drop = once(is(method), () => "drop");
            bed.after = (call) => (applied.push(call.method), drop(call));

            // Whichever of them leads, it is replaced.
            const leader = (await bed.survey("a")).observed.quorum!;
            const leaving = leader.members.find(({ id }) => id === leader.leaderId)!.node![0];
            const wanted = "a b c".replace(leaving, "d");
            await bed.up(wanted);

            expect(drop.fired).toBe(true);
            expect(applied.filter((name) => /^Member(Add|Promote|Remove)/.test(name))).toEqual([
                "MemberAdd",
                "MemberPromote",
                "MemberRemove",
            ]);
            await bed.expectVoters(wanted);
            await witness.verify(bed.urls(wanted));
        },
    );

    test.for(["LeaseGrant", "Txn", "Put"])(
        "does not stall a run on its own lock or record: %s",
        async (method, context) => {
            const bed = await Bed.running(context, "a");
            const drop = once(is(method), () => "drop");
            bed.after = drop;
            await bed.up("a b");
            expect(drop.fired).toBe(true);
            await bed.expectVoters("a b");
        },
    );
});
