import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { filesUnder, ROOT, SOURCE_FILES } from "../support/source-files";

const code = [...SOURCE_FILES, ...filesUnder("test", "bench")];

/** Imports of types count too, and so do those that are loaded later. */
function importsOf(file: string) {
    const paths = readFileSync(join(ROOT, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+?)(?:\.js)?"/g);
    return [...paths].map(([, path]) => `${join(dirname(file), path)}.ts`).filter((path) => code.includes(path));
}

function circleIn(files: string[], next: (file: string) => string[]) {
    const cleared = new Set<string>();
    const visit = (file: string, path: string[]): string[] | undefined => {
        if (path.includes(file)) return [...path.slice(path.indexOf(file)), file];
        if (cleared.has(file)) return undefined;
        for (const other of next(file)) {
            const circle = visit(other, [...path, file]);
            if (circle) return circle;
        }
        return void cleared.add(file);
    };
    return files.map((file) => visit(file, [])).find(Boolean);
}

test("no files import each other in a circle", () => {
    expect(circleIn(["a"], (file) => ({ a: ["b"], b: ["c"], c: ["b"] })[file]!)).toEqual(["b", "c", "b"]);
    expect(importsOf("planner/next.ts")).toContain("planner/view.ts");
    expect(circleIn(code, importsOf)).toBeUndefined();
});

test("no folder of code holds more than 15 files", () => {
    const folders = code.map((file) => dirname(file));
    const crowded = folders.filter((folder) => folders.filter((other) => other === folder).length > 15);
    expect([...new Set(crowded)]).toEqual([]);
});
