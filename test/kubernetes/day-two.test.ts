import { test } from "vitest";
import { expectNoSecrets } from "../support/checks/secrets";
import { rotateCa, upgradeWithOneFailure } from "../support/stories/day-two";
import { PodStack } from "../support/platforms/pod-stack";

test("pods are rolled back from an upgrade that fails, are upgraded, and rotate their CA", async (context) => {
    const stack = await PodStack.create(context);
    const first = await stack.declare('version: "3.6.17"').up();
    await upgradeWithOneFailure(stack, first);
    await rotateCa(context, stack, first);
    await stack.ok("preview", "--refresh", "--expect-no-changes");
    expectNoSecrets(stack);
    await stack.destroy();
});
