import { test } from "vitest";
import { Stack } from "../support/stack";
import { createAndGrowByPlans } from "../support/stories/saved-plans";

test("a saved plan holds for a create and a grow", async (context) => {
    const stack = await Stack.create(context);
    await createAndGrowByPlans(stack, 'backup: { directory: "backups" }', 'new etcd.Snapshot("now", { cluster });');
});
