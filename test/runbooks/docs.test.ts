import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import build from "../../tsconfig.build.json";
import { blocksOfManual, expectToCompile, pagesOf } from "../support/docs";
import { scratchFolder } from "../support/scratch";
import { ROOT } from "../support/stack";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const under = (folder: string, ending: string) =>
    (readdirSync(join(ROOT, folder), { recursive: true }) as string[])
        .filter((name) => name.endsWith(ending))
        .map((name) => join(folder, name));
const PAGES = [...pagesOf(), "CONTRIBUTING.md"];

test("every code block compiles against the built package", (context) => {
    const blocks = blocksOfManual();
    expect(new Set(blocks.map(({ language }) => language))).toEqual(new Set(["ts", "js", "sh", "text", "mermaid"]));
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

test("every message on the troubleshooting page is one of the package's", () => {
    const folders = build.include.filter((path) => !path.includes("*"));
    const source = folders.flatMap((folder) => under(folder, ".ts").map(read)).join("");
    const cells = read("docs/troubleshooting.md").match(/^\| `.*?` \|/gm)!;
    const messages = cells.flatMap((cell) => cell.split("`").filter((_, index) => index % 2 === 1));
    expect(messages.length).toBeGreaterThan(30);
    expect(messages.filter((message) => !source.includes(message))).toEqual([]);
});

test("every link leads to a file, and to a heading in it", () => {
    const anchorsOf = (page: string) =>
        [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
            heading
                .toLowerCase()
                .replace(/[^\w -]/g, "")
                .replaceAll(" ", "-"),
        );
    const broken = PAGES.filter((page) => !page.includes("/api/")).flatMap((page) =>
        [...read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
            const target = path ? join(dirname(page), path) : page;
            return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
                ? []
                : `${page}: ${link}`;
        }),
    );
    expect(broken).toEqual([]);
});
