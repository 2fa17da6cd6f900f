import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scratchFolder, type Cleanup } from "./scratch";
import { ROOT } from "./stack";

export function pagesOf(root = ROOT) {
    const names = readdirSync(join(root, "docs"), { recursive: true }) as string[];
    return ["README.md", ...names.filter((name) => name.endsWith(".md")).map((name) => join("docs", name))];
}

/** A page's code blocks. One that is a whole file names it in its first line. */
export function blocksOf(page: string, root = ROOT) {
    return [...readFileSync(join(root, page), "utf8").matchAll(/```(\w*)\n([^]*?)```/g)].map(
        ([, language, code], index) => ({
            language,
            code,
            file: /^\/\/ (\S+\.js)\n/.exec(code)?.[1],
            name: `${page.replaceAll("/", "-")}-${index}`,
        }),
    );
}

export const blocksOfManual = (root = ROOT) => pagesOf(root).flatMap((page) => blocksOf(page, root));

/** What a short block may use without declaring it. */
const ASSUMED = `
    declare const etcd: typeof import("pulumi-etcd-cluster");
    declare const pulumi: typeof import("@pulumi/pulumi");
    declare const cluster: import("pulumi-etcd-cluster").Cluster;
    declare const platform: import("pulumi-etcd-cluster").Platform;
    declare const accessKeyId: string, secretAccessKey: string;`;

/** The TypeScript and JavaScript among these blocks, against the present package. */
export function expectToCompile(context: Cleanup, blocks: ReturnType<typeof blocksOf>) {
    const folder = scratchFolder(context);
    mkdirSync(join(folder, "node_modules"));
    symlinkSync(ROOT, join(folder, "node_modules/pulumi-etcd-cluster"));
    for (const scope of ["@pulumi", "@types"])
        symlinkSync(join(ROOT, "node_modules", scope), join(folder, "node_modules", scope));
    writeFileSync(join(folder, "assumed.d.ts"), ASSUMED);
    const compilerOptions = {
        strict: true,
        checkJs: true,
        noEmit: true,
        skipLibCheck: true,
        module: "node16",
        target: "es2022",
        types: ["node"],
    };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));

    for (const { language, code, file, name } of blocks) {
        if (language === "ts") writeFileSync(join(folder, `${name}.mts`), code);
        if (language === "js") writeFileSync(join(folder, file!), code);
    }
    const { stdout, status } = spawnSync("tsc", ["-p", folder], { encoding: "utf8" });
    expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
}
