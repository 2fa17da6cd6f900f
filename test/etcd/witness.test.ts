import { expect, test } from "vitest";
import { Bed } from "../support/bed";
import { until } from "../support/scratch";

test("the witness of the other tests notices two voters down at once, and a write that is gone", async (context) => {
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
});
