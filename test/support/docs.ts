import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect } from "vitest";
import { scratchFolder, type Cleanup } from "./system/scratch";
import { ROOT, type Stack } from "./stack";

export function pagesOf(root = ROOT) {
    const names = readdirSync(join(root, "docs"), { recursive: true }) as string[];
    return ["README.md", ...names.filter((name) => name.endsWith(".md")).map((name) => join("docs", name))];
}

/** A page's code blocks, each with the heading above it. One that is a whole file names it in its first line. */
export function blocksOf(page: string, root = ROOT) {
    const parts = readFileSync(join(root, page), "utf8").matchAll(/^#+ (.*)|^( *)```(\w*)\n([^]*?) *```/gm);
    const blocks: { heading: string; language: string; code: string; file?: string; name: string }[] = [];
    let heading = "";
    for (const [, title, indent, language, text] of parts) {
        if (title) {
            heading = title;
            continue;
        }
        const code = text.replace(new RegExp(`^${indent}`, "gm"), "");
        const file = /^(?:\/\/|#) (\S+\.(?:js|ts|yaml))\n/.exec(code)?.[1];
        blocks.push({ heading, language, code, file, name: `${page.replaceAll("/", "-")}-${blocks.length}` });
    }
    return blocks;
}

/** The code in one language under one heading. */
export function codeUnder(page: string, heading: string, language: string) {
    const blocks = blocksOf(page).filter((block) => block.heading === heading && block.language === language);
    expect(blocks, `${language} under "${heading}" in ${page}`).not.toEqual([]);
    return blocks.map(({ code }) => code);
}

/** Makes a block that declares `cluster` the stack's program. It exports the cluster's usual outputs too. */
export function useBlock(stack: Stack, code: string) {
    const source = `const pulumi = require("@pulumi/pulumi");
        const etcd = require("pulumi-etcd-cluster");
        const platform = ${stack.platform};
        ${code}
        for (const name of ["clusterId", "version", "members", "clientUrls", "endpoint", "caCert", "clientCert", "clientKey", "clientPassword"])
            exports[name] = cluster[name];`;
    const compilerOptions = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022 };
    stack.write("index.js", ts.transpile(source, compilerOptions));
    return stack;
}

/** An edit that fails if the manual no longer has that text. */
export function edited(code: string, from: string, to: string) {
    expect(code).toContain(from);
    return code.replace(from, () => to);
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
    for (const name of ["@pulumi", "@types", "etcd3"])
        symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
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
