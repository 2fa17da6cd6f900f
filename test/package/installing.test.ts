// The package as users get it, in empty folders. Its dependencies come from the npm registry.
import { execFile } from "node:child_process";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { beforeAll, describe, expect, test, type TestContext } from "vitest";
import manifest from "../../package.json";
import { ROOT, Stack } from "../support/stack";

const OLDEST_SDK = manifest.peerDependencies["@pulumi/pulumi"].replace("^", "");
const folder = process.env.TEST_FOLDER!;
const tarball = join(folder, `${manifest.name}-${manifest.version}.tgz`);
const repository = join(folder, "repository");
const SOURCES = { tarball, git: `git+file://${repository}` };

// npm hands its own settings down to the scripts that it runs.
const outsideNpm = (env: NodeJS.ProcessEnv) =>
    Object.fromEntries(
        Object.entries(env).filter(([name]) => !/^npm_(?!config_(registry|cafile|.*proxy)$)/.test(name)),
    );

async function run(cwd: string, env: NodeJS.ProcessEnv, ...[program, ...args]: string[]) {
    return promisify(execFile)(program, args, { cwd, env: outsideNpm(env), maxBuffer: 64 << 20 }).then(
        ({ stdout }) => stdout,
        ({ message, stdout }) => Promise.reject(new Error(message + stdout)),
    );
}

beforeAll(async () => {
    await run(ROOT, process.env, "npm", "pack", "--ignore-scripts", "--pack-destination", folder);
    // Of the work tree, so that what is tested is what is about to be committed.
    const files = await run(ROOT, process.env, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
    const deleted = await run(ROOT, process.env, "git", "ls-files", "-z", "--deleted");
    for (const file of files.split("\0").filter((name) => !deleted.split("\0").includes(name)))
        cpSync(join(ROOT, file), join(repository, file));
    const git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
    for (const command of ["init -q", "add -A", "commit -qm test"])
        await run(repository, process.env, ...git, ...command.split(" "));
});

async function install(context: TestContext, { manager = "npm", source = "tarball", type = "commonjs", node = 20 }) {
    const stack = await Stack.create(context, { linkPackage: false });
    rmSync(join(stack.folder, "node_modules"), { recursive: true });
    if (node === 26) stack.env.PATH = `${process.env.NEWEST_NODE}:${stack.env.PATH}`;
    const sh = (...words: string[]) => run(stack.folder, stack.env, ...words);
    stack.write("package.json", JSON.stringify({ main: "index.js", type }));
    if (manager === "pnpm" && source === "git") {
        // pnpm builds a git dependency only at a commit that is named here.
        const commit = (await run(repository, process.env, "git", "rev-parse", "HEAD")).trim();
        const onlyBuiltDependencies = [`${manifest.name}@${SOURCES.git}#${commit}`];
        stack.write("pnpm-workspace.yaml", JSON.stringify({ onlyBuiltDependencies }));
    }
    const sdk = `@pulumi/pulumi@${node === 26 ? "latest" : OLDEST_SDK}`;
    await sh(manager, "add", SOURCES[source as "git"], sdk);

    if (node === 26) expect(await sh("node", "--version")).toMatch(/^v26\./);
    const { version } = JSON.parse(
        readFileSync(join(stack.folder, "node_modules/@pulumi/pulumi/package.json"), "utf8"),
    );
    expect(version === OLDEST_SDK).toBe(node !== 26);
    return { stack, sh };
}

describe.concurrent("the package", () => {
    test.for([
        { source: "tarball", manager: "npm", type: "module", node: 26 },
        { source: "tarball", manager: "pnpm", type: "commonjs", node: 20 },
        { source: "git", manager: "npm", type: "commonjs", node: 20 },
        { source: "git", manager: "pnpm", type: "module", node: 26 },
    ])("comes from $source by $manager, into a $type program on Node $node", async (how, context) => {
        const { stack, sh } = await install(context, how);
        stack.declare("size: 1");
        if (how.type === "module") {
            stack.write(
                "index.js",
                `import { Cluster, local } from "pulumi-etcd-cluster";
                const cluster = new Cluster("main", { size: 1, platform: ${stack.platform.replace("etcd.", "")} });
                export const { members, clientUrls, caCert, clientCert, clientKey } = cluster;`,
            );
        }
        await stack.up();
        // Encrypting loads a dependency that is an ES module alone.
        const command = (...args: string[]) => sh("node_modules/.bin/etcd-cluster", ...args);
        expect(await command("status")).toContain("healthy");
        expect(
            await command("kit", "--out", "-", "--encrypt-to", await identityToRecipient(await generateIdentity())),
        ).toContain("AGE");
        await stack.destroy();
        for (const peer of ["aws", "kubernetes"])
            await expect(sh("node", "-e", `import("pulumi-etcd-cluster/${peer}")`)).rejects.toThrow(
                `Cannot find module '@pulumi/${peer}`,
            );
    });

    test("runs under the Automation API, inline and from a folder", async (context) => {
        const { stack, sh } = await install(context, {});
        stack.declare("size: 1").write(
            "automation.js",
            `const { LocalWorkspace } = require("@pulumi/pulumi/automation");
            const inline = { stackName: "inline", projectName: "inline", program: async () => require("./index.js") };
            (async () => {
                for (const args of [inline, { stackName: "test", workDir: __dirname }]) {
                    const stack = await LocalWorkspace.createOrSelectStack(args);
                    console.log((await stack.up()).outputs.members.value.length);
                    console.log((await stack.destroy()).summary.result);
                }
            })();`,
        );
        expect(await sh("node", "automation.js")).toBe("1\nsucceeded\n".repeat(2));
        await stack.expectNothingLeft();
    });

    test("passes publint and attw", async () => {
        expect(await run(ROOT, process.env, "publint", "--strict", tarball)).toContain("All good");
        expect(await run(ROOT, process.env, "attw", tarball)).toContain("No problems found");
    });
});
