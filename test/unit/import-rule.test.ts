import { ESLint } from "eslint";
import { expect, test } from "vitest";

const eslint = new ESLint();

test.for<[string, string, boolean]>([
    ["etcd", 'import "../drivers/driver";', false],
    ["drivers/local", 'await import("../../reconciler/run/loop.js");', false],
    ["reconciler", 'export * from "../dynamic-providers/hooks";', false],
    ["reconciler", 'import "@pulumi/pulumi";', false],
    ["components", 'import "../test/support/bed";', false],
    ["planner", 'import "node:fs";', false],
    ["planner/rules", 'import "../../etcd/releases/versions";', false],
    ["planner", "Date.now();", false],
    ["planner/rules", 'import "../view";', true],
    ["reconciler", 'import "../planner/next";', true],
])("in %s, the linter's word on `%s` is %s", async ([folder, code, allowed]) => {
    const [{ messages }] = await eslint.lintText(code, { filePath: `${folder}/sample.mjs` });
    expect(messages.map(({ ruleId }) => ruleId)).toEqual(allowed ? [] : [expect.stringMatching(/^no-restricted-/)]);
});
