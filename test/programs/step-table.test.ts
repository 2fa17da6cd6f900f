import { readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { ROOT } from "../support/stack";

const [TABLE, RULES] = [join(ROOT, "planner/table.ts"), join(ROOT, "planner/rules/upkeep/space.ts")];
const { config } = ts.readConfigFile(join(ROOT, "tsconfig.json"), ts.sys.readFile);
// The planner uses nothing of Node.js, whose types would take seconds to read.
const options = { ...ts.parseJsonConfigFileContent(config, ts.sys, ROOT).options, types: [] };

/** What the compiler says of the table, with one edit to a file of rules. */
function errorsAfter(from: string, to: string) {
    const rules = readFileSync(RULES, "utf8");
    expect(rules).toContain(from);
    const host = ts.createCompilerHost(options);
    host.readFile = (path) => (path === RULES ? rules.replace(from, to) : ts.sys.readFile(path));
    const program = ts.createProgram([TABLE], options, host);
    return [TABLE, RULES]
        .flatMap((path) => program.getSemanticDiagnostics(program.getSourceFile(path)))
        .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, " "))
        .join("\n");
}

test("the compiler refuses a step that lacks a trait", () => {
    expect(errorsAfter(", blamesNode: false", "")).toMatch(/^Property 'blamesNode' is missing[^\n]*$/);
});

test("the compiler refuses a step that has no entry", () => {
    expect(errorsAfter("interface Steps {", "interface Steps { compact: OnNode;")).toContain("'compact' is missing");
});
