import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Stack, UP } from "../../support/stack";

test("a local member that is replaced leaves its log to its successor, until the destroy", async (context) => {
    const stack = await Stack.create(context);
    const [{ name }] = (await stack.declare("size: 1, backup: false").up()).members;
    const output = await stack.declare(`size: 1, backup: false, replace: ["${name}"]`).ok(...UP);
    const [, log] = new RegExp(`The log of ${name} is kept at (.+)\\.`).exec(output) ?? expect.unreachable(output);
    expect(readFileSync(log, "utf8")).toContain(`"name":"${name}"`);
    await stack.destroy();
});
