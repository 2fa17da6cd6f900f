import { expect, test } from "vitest";
import { kubectl, storageClass } from "../support/platforms/kubectl";
import { DESTROY, Stack } from "../support/stack";

test("the example runs as written, and its Job writes and reads on the first try", async (context) => {
    const stack = await Stack.create(context);
    await stack.useExample("kubernetes", "@pulumi/kubernetes");
    await stack.ok("config", "set", "storageClass", await storageClass(context));
    context.onTestFinished(async () => {
        for (const { id } of stack.resources(":Namespace")) await kubectl("delete", "namespace", id, "--wait=false");
    });

    await stack.ok("up", "--yes");
    const [, ...args] = (await stack.start("stack", "output", "showGreeting").ended).stdout.trim().split(" ");
    expect(await kubectl(...args)).toBe("greeting\nhello\n");
    await stack.ok(...DESTROY);
});
