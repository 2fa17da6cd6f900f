import { test } from "vitest";
import { followAdvice } from "../../support/advice";
import { Bed } from "../../support/bed";

test("a founder that writes its log and then exits has failed to found, and has lost no quorum", async (context) => {
    const bed = await Bed.create(context);
    const settings = { "auth-token": "jwt,pub-key=/missing,priv-key=/missing,sign-method=RS256" };
    await followAdvice("failed-join", {
        meet: () => bed.up("a", { settings }),
        advice: /Founding the cluster on a failed[^]*\| \d{4}-\d\d-\d\dT[^]*The whole log: \S+etcd\.log\nFix the cause/,
        follow: () => bed.up("a"),
        expectHealthy: () => bed.expectHealthy("a"),
    });
});
