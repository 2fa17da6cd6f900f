import { execFile } from "node:child_process";
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { contentsOf, withClient } from "../support/clients/client";
import { codeUnder } from "../support/docs";
import { ROOT, Stack } from "../support/stack";

const PAGE = "docs/disaster.md";

test("the disaster runbook's commands recover and restore the example, and each request runs once", async (context) => {
    const stack = await Stack.create(context);
    // Its own project file is the repository's.
    stack.link("typescript");
    cpSync(join(ROOT, "examples/local"), stack.folder, { recursive: true });
    stack.write("Pulumi.yaml", "name: test\nruntime: nodejs\nmain: index.ts\n");
    const backups = join(stack.folder, "my backups");
    const env = Object.assign(stack.env, { XDG_STATE_HOME: stack.nodesFolder });
    // The example reads its arguments from the stack's config. Listing snapshots is tested with getting started.
    const follow = async (heading: string) => {
        const commands = codeUnder(PAGE, heading, "sh").filter((block) => block.startsWith("pulumi "));
        return (await promisify(execFile)("sh", ["-ec", commands.join("")], { cwd: stack.folder, env })).stdout;
    };
    await stack.ok("config", "set", "backups", backups);
    await follow("Start here");
    const first = await stack.outputs();
    const put = (key: string) => withClient(first.clientUrls[2], first, (etcd) => etcd.put(key).value("v").exec());
    await put("before");

    for (const member of first.members.slice(0, 2)) {
        await stack.kill(member);
        rmSync(join(stack.folderOf(member), "data"), { recursive: true });
    }
    const { stdout } = await follow("Start here").then(expect.unreachable, (failure) => failure);
    expect(stdout).toMatch(/the cluster has no quorum[^]*at raft index \d+[^]*recover: "lost-quorum-1"/);
    await stack.ok("config", "set", "recover", "lost-quorum-1");
    expect(await follow("Recover from a lost quorum")).toMatch(
        /WRITES THAT NEVER REACHED IT ARE LOST[^]*Saved a snapshot/,
    );
    expect(await contentsOf(first.clientUrls, first)).toEqual(["before"]);

    await put("a mistake");
    const snapshot = readdirSync(backups).find((name) => name.endsWith("-recovery.db"))!;
    await stack.ok("config", "set", "restore", join(backups, snapshot));
    expect(await follow("Restore a snapshot")).toMatch(
        /ends at revision \d+[^]*EVERY WRITE SINCE THAT SNAPSHOT IS LOST/,
    );
    await put("after");
    await follow("After a recovery or a restore");
    expect(await contentsOf(first.clientUrls, first)).toEqual(["after", "before"]);

    await stack.ok("config", "set", "restore", join(stack.folder, "Pulumi.yaml"));
    expect(await stack.fails("preview")).toContain("Pulumi.yaml, which is not an etcd snapshot. Nothing was changed.");

    // A recovery that found a quorum does not wait for the next loss.
    await stack.ok("config", "rm", "restore");
    await stack.ok("config", "set", "recover", "lost-quorum-2");
    expect(await follow("Start here")).toContain("`recover` has done nothing, and never will");
    for (const member of first.members.slice(0, 2)) {
        await stack.kill(member);
        rmSync(join(stack.folderOf(member), "data"), { recursive: true });
    }
    expect(await stack.fails("up", "--yes", "--skip-preview")).toContain('recover: "lost-quorum-3"');
});
