// Every error code has a test that follows its advice, and a row in the manual.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { filesUnder, ROOT, SOURCE_FILES } from "../support/source-files";

const read = (file: string) => readFileSync(join(ROOT, file), "utf8");

/** As the compiler sees the types, so it does not matter how they are written. */
function outcomeCodes() {
    const types = { "planner/decisions.ts": ["Blocked", "Rejected"], "reconciler/outcome.ts": ["Failed"] };
    const paths = Object.keys(types).map((file) => join(ROOT, file));
    const program = ts.createProgram(paths, { noResolve: true, noLib: true, types: [] });
    const checker = program.getTypeChecker();
    return Object.values(types).flatMap((names, index) => {
        const module = checker.getSymbolAtLocation(program.getSourceFile(paths[index])!)!;
        return names.flatMap((name) => {
            const outcome = checker.getDeclaredTypeOfSymbol(checker.tryGetMemberInModuleExports(name, module)!);
            const code = checker.getTypeOfSymbol(outcome.getProperty("code")!);
            return (code.isUnion() ? code.types : [code]).map((one) => JSON.parse(checker.typeToString(one)) as string);
        });
    });
}

/** The code that each use of `name` begins with: a call, a `new`, or the `super` of a class that extends it. */
function codesPassedTo(name: string, file: string, text = read(file)) {
    const codes: string[] = [];
    const visit = (node: ts.Node, parentClass?: string): void => {
        if (ts.isClassLike(node)) parentClass = node.heritageClauses?.[0].types[0].expression.getText();
        if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
            const callee = node.expression.getText();
            const code = node.arguments?.[0];
            if ((callee === "super" ? parentClass : callee) === name) {
                if (!code || !ts.isStringLiteral(code)) throw new Error(`${file} passes ${name} no string literal.`);
                codes.push(code.text);
            }
        }
        node.forEachChild((child) => visit(child, parentClass));
    };
    if (text.includes(name)) visit(ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true));
    return codes;
}

/** What is in backticks in the first column of each table that calls that column "Code". */
function codesListedIn(markdown: string) {
    const tables = markdown.match(/^\| *Code *\|.*\n(\|.*\n?)+/gm) ?? [];
    const cells = tables.flatMap((table) => table.match(/^\|[^|]*/gm)!);
    return cells.flatMap((cell) => [...cell.matchAll(/`\[?(.+?)\]?`/g)].map(([, code]) => code));
}

const without = (all: string[], others: string[]) => [...new Set(all)].filter((code) => !others.includes(code)).sort();

/** These put a code before a message without making one up. Elsewhere `withCode` gives a warning its code. */
const PASS_CODES_ON = /^(base\/diagnosis|dynamic-providers\/words\/(blocked|rejected|outcome))\.ts$/;

const codes = [
    ...outcomeCodes(),
    ...SOURCE_FILES.flatMap((file) => codesPassedTo("Diagnosis", file)),
    ...SOURCE_FILES.filter((file) => !PASS_CODES_ON.test(file)).flatMap((file) => codesPassedTo("withCode", file)),
];
const followed = filesUnder("test")
    .filter((file) => file.endsWith(".ts"))
    .flatMap((file) => codesPassedTo("followAdvice", file));
const listed = codesListedIn(read("docs/troubleshooting.md"));

test("the scans find a code however it is written, and refuse one that they cannot read", () => {
    expect(codes).toEqual(expect.arrayContaining(["no-quorum", "foreign-member", "old-patch", "gave-up", "unmarked"]));
    const scan = (text: string) => codesPassedTo("Diagnosis", "some.ts", text);
    const subclass = 'class Gone extends Diagnosis { constructor() { super("gone", ""); } }';
    expect(scan(`new Diagnosis(\n"lost", ""); ${subclass} // new Diagnosis("old", "")`)).toEqual(["lost", "gone"]);
    expect(() => scan('new Diagnosis(code, "")')).toThrow("no string literal");
    expect(codesListedIn("| Code | Do |\n| --- | --- |\n| `a`, `b` | `c` |\n\n| Words |\n| `d` |")).toEqual(["a", "b"]);
});

test("every code is in kebab case", () => {
    expect(codes.filter((code) => !/^[a-z][a-z\d]*(-[a-z\d]+)*$/.test(code))).toEqual([]);
});

test("every code has a test that follows its advice", () => {
    expect(without(codes, followed)).toEqual([]);
});

test("every code is in docs/troubleshooting.md", () => {
    expect(without(codes, listed)).toEqual([]);
});

test("every code that the manual lists, or that a test follows, exists", () => {
    expect(without([...listed, ...followed], codes)).toEqual([]);
});
