import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, test, type TestContext } from "vitest";
import { installTarball } from "../support/command";
import { ROOT, Stack } from "../support/stack";

const stackWithTarball = async (context: TestContext) =>
    installTarball(await Stack.create(context, { linkPackage: false }));

function edit(stack: Stack, file: string, from: string, to: string) {
    const path = join(stack.folder, "node_modules/pulumi-etcd-cluster/dist", file);
    const code = readFileSync(path, "utf8");
    expect(code).toContain(from);
    writeFileSync(path, code.replace(from, to));
}

const esModule = (stack: Stack) => `
    import * as etcd from "pulumi-etcd-cluster";
    const cluster = new etcd.Cluster("main", { size: 1, platform: ${stack.platform} });
    export const { clusterId, version, members, clientUrls, caCert, clientCert, clientKey } = cluster;`;

function bundle(stack: Stack, resolveDir: string) {
    const stdin = { contents: esModule(stack), resolveDir };
    buildSync({
        stdin,
        bundle: true,
        platform: "node",
        external: ["@pulumi/pulumi"],
        outfile: join(stack.folder, "index.js"),
    });
}

describe.concurrent("the packed package", () => {
    test.for(["an ES module", "a bundle"])("works in %s", async (kind, context) => {
        const stack = await stackWithTarball(context);
        if (kind === "a bundle") bundle(stack, stack.folder);
        else {
            stack.write("package.json", '{ "main": "index.js", "type": "module" }');
            stack.write("index.js", esModule(stack));
        }
        await stack.up();
        await stack.ok("refresh", "--yes", "--skip-preview", "--expect-no-changes");
        await stack.destroy();
    });

    test("works in CommonJS, and a later release takes over its stack without touching a member", async (context) => {
        const stack = await stackWithTarball(context);
        await stack.declare("size: 1").up();
        await stack.ok("refresh", "--yes", "--skip-preview", "--expect-no-changes");
        expect(stack.resources(":Membership")[0].outputs.__provider).toBe(
            'exports.handler = () => require("module").createRequire(process.cwd() + "/")("pulumi-etcd-cluster/provider").host(1, "Membership");\n',
        );

        edit(stack, "etcd/releases/versions.js", '"3.6.17"', '"3.6.99"');
        edit(stack, "planner/rules/cluster/ending.js", "`stop ${node.name}`", "`halt ${node.name}`");
        await stack.ok("preview", "--expect-no-changes");
        expect(await stack.destroy()).toContain("halt main-0");
    });

    test("says so before anything is created where its hooks cannot run", async (context) => {
        // As when a program in another language uses a component that was built with it.
        const stack = await Stack.create(context, { linkPackage: false });
        bundle(stack, ROOT);
        expect(await stack.fails("preview")).toContain("It must be installed as a dependency of the program");

        // Bun is known by this field alone.
        stack.link("pulumi-etcd-cluster", ROOT);
        const output = await stack.declare("", { before: 'process.versions.bun = "1.3.0";' }).fails("preview");
        expect(output).toContain("which Bun cannot run");
        expect(output).not.toContain("dynamic/etcd-cluster");
    });
});
