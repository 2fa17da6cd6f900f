import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { kubectl, storageClass } from "../support/kubectl";
import { DESTROY, ROOT, Stack } from "../support/stack";

test("the example runs as written, and its Job writes and reads on the first try", async (context) => {
    const stack = await Stack.create(context);
    for (const name of ["@pulumi/kubernetes", "typescript"]) stack.link(name);
    cpSync(join(ROOT, "examples/kubernetes"), stack.folder, { recursive: true });
    await stack.ok("stack", "init", "example");
    stack.env.PULUMI_STACK = "example";
    await stack.ok("config", "set", "storageClass", await storageClass(context));
    context.onTestFinished(async () => void (await stack.ok(...DESTROY)), 5 * 60_000);

    await stack.ok("up", "--yes");
    const [, ...args] = (await stack.start("stack", "output", "showGreeting").ended).stdout.trim().split(" ");
    expect(await kubectl(...args)).toBe("greeting\nhello\n");
});
