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
    ["planner", 'import "../spec/schema";', false],
    ["planner", 'import "../base/files";', false],
    ["reconciler", 'console.log("Run `pulumi up`.");', false],
    ["reconciler", "console.log(process.env.HOME);", false],
    ["planner", 'import "../base/versions";', true],
    ["planner/rules", 'import "../view";', true],
    ["reconciler", 'import "../planner/next";', true],
])("in %s, the linter's word on `%s` is %s", async ([folder, code, allowed]) => {
    const [{ messages }] = await eslint.lintText(code, { filePath: `${folder}/sample.mjs` });
    expect(messages.map(({ ruleId }) => ruleId)).toEqual(allowed ? [] : [expect.stringMatching(/^no-restricted-/)]);
});

test.for<[string, boolean]>([
    ["export let count = 0;", false],
    ["export const seen = new Map();", false],
    ["export const seen = [];", false],
    ["const seen = [1]; export const add = () => seen.push(2);", false],
    ["const state = { count: 0 }; export const add = () => state.count++;", false],
    ["const state = { count: 0 }; export const set = (other) => Object.assign(state, other);", false],
    ["export class Links { static all = new Map(); }", false],
    ["export const PORTS = { client: 2379 };", true],
    ["export const fresh = () => new Map().set(1, 2);", true],
])("at module level, the linter's word on `%s` is %s", async ([code, allowed]) => {
    const [{ messages }] = await eslint.lintText(code, { filePath: "drivers/sample.mjs" });
    expect(messages.map(({ ruleId }) => ruleId)).toEqual(allowed ? [] : ["own/no-module-state"]);
});
