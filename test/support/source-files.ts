// The project's own files, for tests that read them as text. Paths are from the root.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import build from "../../tsconfig.build.json";

export const ROOT = join(import.meta.dirname, "../..");

export const filesUnder = (...paths: string[]) =>
    execFileSync("find", [...paths, "-type", "f"], { cwd: ROOT, encoding: "utf8" })
        .trim()
        .split("\n");

export const SOURCE_FILES = filesUnder(...build.include.filter((path) => !path.includes("*")));
