import { test } from "vitest";
import { rotateCa, upgradeWithOneFailure } from "../support/stories/day-two";
import { HostStack } from "../support/platforms/host-stack";

test("machines are rolled back from an upgrade that fails, are upgraded, and rotate their CA", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a b c");
    const first = await stack.on("a b c", 'version: "3.6.17"').up();
    await upgradeWithOneFailure(stack, first);
    await rotateCa(context, stack, first);
    await stack.ok("preview", "--expect-no-changes");
    await stack.destroy();
});
