import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { decoded, secretsIn } from "../support/checks/secrets";
import { HookedStack } from "../support/hooked-stack";
import { processes } from "../support/system/processes";
import { UP } from "../support/stack";

const filesUnder = (folder: string) =>
    (readdirSync(folder, { recursive: true }) as string[])
        .map((file) => join(folder, file))
        .filter((path) => statSync(path).isFile());

test("no key is in plain text in the state, the output, the logs or a command line", async (context) => {
    const stack = await HookedStack.create(context);
    stack.declare('size: 2, timeouts: { change: "2s" }');
    stack.before = ({ node, method }) => {
        if (method === "start" && node.startsWith("main-1")) throw new Error("no such unit");
    };
    expect(await stack.fails(...UP)).toMatch(/Joining main-1-\w+ failed: it cannot start: no such unit/);
    // The failed create stays in the state, for the next run to resume and for a destroy to clean up.
    expect(stack.resources(":Membership")).toHaveLength(1);

    stack.before = () => {};
    stack.declare("size: 2");
    await stack.ok("refresh", "--yes", "--diff");
    await stack.ok("up", "--yes", "--diff");
    await stack.ok("refresh", "--yes", "--skip-preview");
    await stack.ok("stack", "export");
    const exposed = [
        stack.transcript,
        ...filesUnder(join(stack.folder, ".pulumi")).map((file) => readFileSync(file, "utf8")),
        ...stack
            .nodeFolders()
            .flatMap((folder) => ["etcd.log", "etcd.json"].map((file) => readFileSync(join(folder, file), "utf8"))),
        ...processes()
            .filter(({ pid }) => stack.pids().includes(pid))
            .map(({ command }) => command),
    ].join("\n");

    const decrypted = await stack.ok("stack", "export", "--show-secrets");
    const signingKey = /signingKey[\\": ]+([\w+/=]{40,})/.exec(decrypted)![1];
    expect(secretsIn(decrypted, signingKey)).toEqual(["a key as PEM", "a key as DER", signingKey]);
    expect(secretsIn(exposed, signingKey, "marker-passphrase")).toEqual([]);

    const nodeKeys = stack
        .nodeFolders()
        .flatMap((folder) => filesUnder(join(folder, "tls")).filter((file) => file.endsWith(".pem")));
    const lines = nodeKeys.map((file) => /PRIVATE KEY-----\n.*\n(.*)/.exec(readFileSync(file, "utf8"))![1]);
    expect(new Set(lines).size).toBe(6);
    const stored = decoded(decrypted);
    expect(lines.filter((line) => stored.includes(line))).toEqual([]);
    for (const file of nodeKeys) expect(statSync(file).mode & 0o777).toBe(0o600);
});
