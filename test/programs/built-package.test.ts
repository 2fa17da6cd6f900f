import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceFile } from "../../base/files";
import { scratchFolder } from "../support/system/scratch";

test("a program that imports the root loads no client library", () => {
    const code = `require("@pulumi/pulumi"); const before = new Set(Object.keys(require.cache)); require("pulumi-etcd-cluster");
        console.log(Object.keys(require.cache).filter((file) => !before.has(file)).join("\\n"))`;
    const loaded = execFileSync(process.execPath, ["-e", code], { encoding: "utf8" });
    expect(new Set(loaded.match(/(?<=node_modules\/)[^/]+/g))).toEqual(
        new Set(["fast-json-stable-stringify", "fastest-levenshtein", "valibot"]),
    );
});

test("a file that cannot be written whole keeps its old content", async (context) => {
    const folder = scratchFolder(context);
    const file = join(folder, "ticket");
    await replaceFile(file, "old");
    expect(statSync(file).mode & 0o777).toBe(0o600);
    // A limit on the size of files cuts a write short, as a full disk does.
    const script = `process.on("SIGXFSZ", () => {});
        require("./dist/base/files").replaceFile(process.argv[1], "x".repeat(5000)).catch(({ code }) => console.log(code))`;
    const limited = ["-c", 'ulimit -f 1; exec "$@"', "sh", process.execPath, "-e", script, file];
    expect(execFileSync("sh", limited, { cwd: join(import.meta.dirname, "../.."), encoding: "utf8" })).toBe("EFBIG\n");
    expect([readdirSync(folder), readFileSync(file, "utf8")]).toEqual([["ticket"], "old"]);
});
