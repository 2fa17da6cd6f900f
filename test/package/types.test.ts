import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json";
import { scratchFolder } from "../support/system/scratch";
import { PACKAGE, ROOT } from "../support/stack";

const PROGRAM = ["", "/aws", "/kubernetes", "/testing"]
    .map((entry) => `import "pulumi-etcd-cluster${entry}";`)
    .join("\n");

test("a strict project compiles without skipLibCheck, and without our development packages", (context) => {
    const folder = scratchFolder(context);
    // A copy, since through a link it would find the types that only we install.
    for (const part of ["package.json", "dist"])
        cpSync(join(PACKAGE, part), join(folder, "node_modules", manifest.name, part), { recursive: true });
    for (const name of [...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }), "@types/node"]) {
        const link = join(folder, "node_modules", name);
        mkdirSync(dirname(link), { recursive: true });
        symlinkSync(join(ROOT, "node_modules", name), link);
    }
    const compilerOptions = { strict: true, noEmit: true, module: "node16", target: "es2022", lib: ["es2022"] };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["index.ts"] }));
    writeFileSync(join(folder, "index.ts"), PROGRAM);

    const { stdout, status } = spawnSync("tsc", ["-p", folder, "--listFiles"], {
        encoding: "utf8",
        maxBuffer: 64 << 20,
    });
    const lines = stdout.split("\n");
    expect(lines.filter((line) => line.includes("error TS"))).toEqual([]);
    // Its types need packages that it does not depend on, and that the links above would find among ours.
    expect(lines.filter((line) => line.includes("@kubernetes/client-node"))).toEqual([]);
    expect(status).toBe(0);
});
