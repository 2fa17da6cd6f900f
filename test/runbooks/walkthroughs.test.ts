// Follows pages of the manual as a reader would. Every file, command and edit comes from the page.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { contentsOf, withClient } from "../support/clients/client";
import { blocksOf, codeUnder } from "../support/docs";
import { Stack, UP, type Outputs } from "../support/stack";

const [START, DISASTER, RUNBOOKS] = ["getting-started", "disaster", "runbooks"].map((name) => `docs/${name}.md`);

async function sh(stack: Stack, commands: string) {
    const { stdout } = await promisify(execFile)("sh", ["-ec", commands], { cwd: stack.folder, env: stack.env }).catch(
        (failure) => Promise.reject(new Error(failure.message + failure.stdout)),
    );
    return stdout;
}

/** Without indentation, and without the names' suffixes, ids and ports, which differ from run to run. */
const generalized = (text: string) =>
    text
        .replace(/^ +| +$/gm, "")
        .replace(/(main-\d)-\w{4}/g, "$1-name")
        .replace(/"[0-9a-f]{12,16}"/g, '"id"')
        .replace(/:\d{5}\b/g, ":port");

/** A line of "..." in a page's output stands for lines that the page leaves out. */
function expectShown(printed: string, shown: string) {
    for (const part of generalized(shown).split("...\n")) expect(generalized(printed)).toContain(part);
}

/** With the local platform's default folder inside the stack's, where the test's cleanup finds its members. */
async function readersStack(context: Parameters<typeof Stack.create>[0]) {
    const stack = await Stack.create(context);
    stack.env.XDG_STATE_HOME = join(stack.folder, "state");
    return stack;
}

test.concurrent("getting started prints what it shows, and survives the practice recovery", async (context) => {
    const stack = await readersStack(context);
    for (const name of ["typescript", "@types/node", "etcd3"]) stack.link(name);
    for (const { file, code } of blocksOf(START)) if (file) stack.write(file, code);
    const edit = (from: string, to: string) =>
        stack.write("index.ts", readFileSync(join(stack.folder, "index.ts"), "utf8").replace(from, to));
    // A reader's shell keeps the page's variables from one step to the next.
    Object.assign(stack.env, {
        PULUMI_STACK: undefined,
        PULUMI_BACKEND_URL: `file://${stack.folder}`,
        PULUMI_CONFIG_PASSPHRASE: "choose-a-passphrase",
    });
    const follow = (page: string, heading: string) => sh(stack, codeUnder(page, heading, "sh").join(""));
    const followAndCompare = async (heading: string) => {
        const printed = await follow(START, heading);
        for (const shown of codeUnder(START, heading, "text")) expectShown(printed, shown);
        return printed;
    };

    await followAndCompare("3. Create the cluster");
    await followAndCompare("4. Connect an application");
    edit("size: 3", "size: 5");
    const grown = await followAndCompare("5. Grow the cluster");
    expectShown(grown, codeUnder("README.md", "pulumi-etcd-cluster", "text")[0]);
    expect(await follow("docs/clients.md", "Connect etcdctl")).toMatch(/(started, main-[^]*){5}/);

    const [loseMember] = codeUnder(DISASTER, "Practise on your own machine", "sh");
    const { members } = await stack.outputs();
    for (const { name } of members.slice(0, 3)) await sh(stack, loseMember.replace("main-0-x7kq", name));
    const [request] = /recover: .*/.exec(codeUnder(DISASTER, "Recover from a lost quorum", "ts")[0])!;
    const refusal = await follow(DISASTER, "Start here").then(expect.unreachable, String);
    expect(refusal).toContain("[no-quorum]");
    expect(refusal).toContain(request);
    edit("size: 5,", `size: 5, ${request}`);
    await follow(DISASTER, "Recover from a lost quorum");
    await follow(DISASTER, "After a recovery or a restore");
    expect(await follow(START, "4. Connect an application")).toBe("This is visit number 3.\n");

    await follow(START, "6. Destroy the cluster");
    expect(stack.pids()).toEqual([]);
    const [list] = codeUnder(DISASTER, "Restore a snapshot", "sh");
    expect(await sh(stack, list)).toMatch(/-destroy\.db\n.*-recovery\.db\n.*-initial\.db\n$/);
});

/** Makes the program of a page's short blocks, which assume its imports. */
function declare(stack: Stack, ...blocks: string[]) {
    stack.write(
        "index.js",
        `const pulumi = require("@pulumi/pulumi");
        const etcd = require("pulumi-etcd-cluster");
        ${blocks.join("\n").replace(/^export const (\w+)/gm, "exports.$1")}
        const { clusterId, members, clientUrls, caCert, clientCert, clientKey } = cluster;
        Object.assign(exports, { clusterId, members, clientUrls, caCert, clientCert, clientKey });`,
    );
    return stack;
}

type Login = Pick<Outputs, "clientUrls" | "caCert" | "clientCert" | "clientKey">;
const put = (login: Login, key: string) =>
    withClient(login.clientUrls[0], login, (etcd) => etcd.put(key).value("v").exec());

test.concurrent("the runbook renames and moves a cluster with no restart, by its alias", async (context) => {
    const stack = await readersStack(context);
    const [original, ...changes] = codeUnder(RUNBOOKS, "Rename or move a cluster in the program", "ts");
    await declare(stack, original).ok(...UP);
    const [first, pids] = [await stack.outputs(), stack.pids()];
    await put(first, "kept");

    expect(changes).toHaveLength(2);
    for (const changed of changes) {
        const withoutAlias = changed.replace(/aliases: \[.*\],?/, "");
        expect(await declare(stack, withoutAlias).fails("preview")).toMatch(
            /cannot be deleted\s+because it is protected/,
        );
        expect(await declare(stack, changed).ok("up", "--yes")).not.toMatch(/to (delete|replace)|The steps, in order/);
        expect([await stack.outputs(), stack.pids()]).toEqual([first, pids]);
        await declare(stack, withoutAlias).ok("preview", "--expect-no-changes");
    }
    expect(await contentsOf(first.clientUrls, first)).toEqual(["kept"]);
});

test.concurrent("the runbook clones a cluster into one that shares nothing with it", async (context) => {
    const stack = await readersStack(context);
    const original = 'const cluster = new etcd.Cluster("main", { size: 1, backup: { directory: "backups" } });';
    const [takeSnapshot, declareClone] = codeUnder(RUNBOOKS, "Clone a cluster", "ts");
    await declare(stack, original).ok(...UP);
    const first = await stack.outputs();
    await put(first, "both");

    await declare(stack, original, takeSnapshot).ok(...UP);
    const location = (await stack.ok("stack", "output", "snapshot")).trim();
    const withClone = declareClone.replace("the-location-of-the-snapshot", location);
    await declare(stack, original, takeSnapshot, withClone).ok("up", "--yes");
    const { cloneLogin } = (await stack.outputs()) as Outputs & { cloneLogin: Login };
    await put(first, "original");
    await put(cloneLogin, "clone");
    expect(await contentsOf(first.clientUrls, first)).toEqual(["both", "original"]);
    expect(await contentsOf(cloneLogin.clientUrls, cloneLogin)).toEqual(["both", "clone"]);
    expect(cloneLogin.caCert).not.toBe(first.caCert);

    await declare(stack, original, takeSnapshot).ok(...UP);
    expect(stack.pids()).toHaveLength(1);
});
