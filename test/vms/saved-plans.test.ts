import { test } from "vitest";
import { Ec2Stack } from "../support/platforms/ec2-stack";
import { HostStack } from "../support/platforms/host-stack";
import { createAndGrowByPlans } from "../support/stories/saved-plans";

test("a saved plan holds for a create and a grow on hosts", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a b");
    await createAndGrowByPlans(stack.on("a b"));
});

test("a saved plan holds for a create and a grow on EC2", async (context) => {
    const stack = await Ec2Stack.create(context);
    stack.options = { endpoint: { type: "nlb" } };
    await createAndGrowByPlans(stack.onEc2());
});
