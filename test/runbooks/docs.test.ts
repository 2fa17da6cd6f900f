import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import build from "../../tsconfig.build.json";
import { blocksOfManual, expectToCompile, pagesOf } from "../support/docs";
import { scratchFolder } from "../support/system/scratch";
import { ROOT } from "../support/stack";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const under = (folder: string, ending: string) =>
    (readdirSync(join(ROOT, folder), { recursive: true }) as string[])
        .filter((name) => name.endsWith(ending))
        .map((name) => join(folder, name));
const readSource = () =>
    build.include
        .filter((path) => !path.includes("*"))
        .flatMap((folder) => under(folder, ".ts").map(read))
        .join("");
const PAGES = [...pagesOf(), "CONTRIBUTING.md", "CHANGELOG.md"];
const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
        heading
            .toLowerCase()
            .replace(/[^\w -]/g, "")
            .replaceAll(" ", "-"),
    );
const exists = (path: string, anchor?: string) =>
    existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor));

test("every code block compiles against the built package", (context) => {
    const blocks = blocksOfManual();
    expect(new Set(blocks.map(({ language }) => language))).toEqual(
        new Set(["ts", "js", "sh", "yaml", "python", "go", "json", "text", "mermaid"]),
    );
    for (const { code, name } of blocks.filter(({ language }) => language === "sh"))
        expect(spawnSync("bash", ["-n"], { input: code, encoding: "utf8" }).stderr, name).toBe("");
    expectToCompile(context, blocks);
});

test("the API reference is what `npm run docs` makes of the doc comments", (context) => {
    const folder = scratchFolder(context);
    execFileSync("typedoc", ["--out", folder], { cwd: ROOT });
    expect(readdirSync(join(ROOT, "docs/api"))).toEqual(readdirSync(folder));
    for (const page of readdirSync(folder))
        expect(read(`docs/api/${page}`)).toBe(readFileSync(join(folder, page), "utf8"));
});

// Its codes are checked by unit/error-codes.
test("every message that the troubleshooting page quotes is one of the package's", () => {
    const source = readSource();
    const tables = read("docs/troubleshooting.md")
        .split("\n\n")
        .filter((part) => /^\| (?!Code )/.test(part));
    const cells = tables.join("\n").match(/^\| `.*?` \|/gm)!;
    const messages = cells.flatMap((cell) => cell.split("`").filter((_, index) => index % 2 === 1));
    expect(messages.length).toBeGreaterThan(3);
    expect(messages.filter((message) => !source.includes(message))).toEqual([]);
});

test("every link leads to a file, and to a heading in it", () => {
    expect(PAGES).toContain("docs/internals/architecture.md");
    const broken = PAGES.filter((page) => !page.includes("/api/")).flatMap((page) =>
        [...read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) =>
            exists(path ? join(dirname(page), path) : page, anchor) ? [] : `${page}: ${link}`,
        ),
    );
    expect(broken).toEqual([]);
});

test("every page that a message or a comment names exists", () => {
    const mentions = [...readSource().matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)];
    expect(mentions).not.toEqual([]);
    expect(mentions.filter(([, path, anchor]) => !exists(path, anchor)).map(([mention]) => mention)).toEqual([]);
});

test("the README's index lists every page", () => {
    const pages = pagesOf().filter((page) => page.startsWith("docs/") && !page.includes("/api/"));
    expect(pages.filter((page) => !read("README.md").includes(`](${page}) |`))).toEqual([]);
});
