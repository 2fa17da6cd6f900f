import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HookedStack } from "../support/hooked-stack";
import { UP } from "../support/stack";
import { ask } from "../support/clients/by-hand";

test("with one host of three dead, the preview says so, a Snapshot and a User are made, and one `up` replaces it", async (context) => {
    const stack = await HookedStack.create(context);
    const backups = join(stack.folder, "backups");
    stack.defaults = `auth: true, backup: { directory: ${JSON.stringify(backups)} }`;
    const first = await stack.declare("", { after: 'new etcd.Role("dropped", { cluster });' }).up();
    const dead = first.members[2];
    await stack.kill(dead);
    rmSync(stack.folderOf(dead), { recursive: true });
    stack.before = ({ node }) => {
        if (node === dead.name) throw new Error("no route to host");
    };

    const after =
        'new etcd.Snapshot("before-surgery", { cluster }); new etcd.User("surgeon", { cluster }, { dependsOn: cluster });';
    stack.declare('timeouts: { start: "3s" }', { after });
    const preview = await stack.ok("preview");
    expect
        .soft(preview)
        .toMatch(new RegExp(`warning: The run will stop\\. \\[voter-down\\].*${dead.name}.*no route to host`));
    expect.soft(preview).not.toContain("At the end it tolerates 1 failure");

    const failure = await stack.fails(...UP);
    expect.soft(failure.match(/^ +error: .*\[voter-down\]/gm), failure).toHaveLength(1);
    expect.soft(readdirSync(backups).filter((name) => name.includes("manual"))).toHaveLength(1);
    expect.soft((await ask(first, (etcd) => etcd.auth.userList())).users).toContain("surgeon");
    // A run that fails deletes nothing.
    expect((await ask(first, (etcd) => etcd.auth.roleList())).roles).toContain("dropped");
    // The next run fails for itself, and one that leaves the cluster out does not fail for an earlier one.
    expect(await stack.fails(...UP, "--target", stack.urn("Membership"))).toContain("[voter-down]");
    await stack.ok(...UP, "--target", stack.urn("Snapshot", "before-surgery"));

    expect(preview).toContain("`replace`");
    const names = JSON.stringify([dead.name]);
    expect(await stack.declare(`replace: ${names}`, { after }).ok("preview")).toContain(
        `add \`forceDelete: ["${dead.name}"]\``,
    );
    const last = await stack.declare(`replace: ${names}, forceDelete: ${names}`, { after }).up();
    expect(last.members.map(({ name }) => name)).not.toContain(dead.name);
    expect(last.clusterId).toBe(first.clusterId);
    await stack.ok("preview", "--expect-no-changes");
});
