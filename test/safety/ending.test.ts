import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { hex } from "../support/clients/client";
import { HookedStack } from "../support/hooked-stack";
import { DESTROY, Stack, UP } from "../support/stack";
import { APP, ask, isAccepted, keys, loginOf, put, save, uniqueName } from "../support/clients/by-hand";

const savedIn = (output: string) => /Saved a snapshot of \S+ as (.*-destroy\.db)/.exec(output)?.[1];

describe.concurrent("a cluster with keys and no `backup`", () => {
    test("leaves a last snapshot on `local()` when it is renamed or left out, and an empty one just goes", async (context) => {
        const stack = await Stack.create(context);
        await put(await stack.declare("size: 1").up(), "marker-key");
        const renaming = await stack.declare("size: 1", { name: "renamed" }).ok(...UP);
        expect(savedIn(renaming), renaming).toContain(process.env.XDG_STATE_HOME);

        const restore = `restore: { from: ${JSON.stringify(savedIn(renaming))} }`;
        const replacing = await stack.declare(`size: 1, ${restore}`, { name: "third" }).ok(...UP);
        expect(savedIn(replacing)).toBeUndefined();
        expect(await keys(await stack.outputs())).toEqual(["marker-key"]);

        stack.write("index.js", "");
        expect(readFileSync(savedIn(await stack.ok(...UP))!, "latin1")).toContain("marker-key");
        await stack.expectNothingLeft();
    });

    test("is ended once its disk is lost, though a failed start has left a blank database there", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1").up();
        await put(first, "lost");
        const node = stack.folderOf(first.members[0]);
        await stack.kill(first.members[0]);
        rmSync(join(node, "data"), { recursive: true });
        // As systemd would.
        const start = promisify(execFile)(join(node, "etcd"), ["--config-file", join(node, "etcd.json")]);
        await expect(start).rejects.toMatchObject({ code: 1 });
        expect(existsSync(join(node, "data/member/snap/db"))).toBe(true);

        const error = await stack.fails(...UP);
        expect(error).toContain("no node holds the cluster's data");
        expect(error).not.toContain("is still there");
        await stack.destroy();
    });

    test("is not ended on any other platform, and one `up` undoes the refused destroy", async (context) => {
        const stack = await HookedStack.create(context);
        stack.defaults = "";
        const declare = (more = "", name = "main") =>
            stack.declare(`size: 1, auth: true, ${more}`, { name, after: APP });
        const first = await declare().up();
        await put(first, "kept");
        const pids = stack.pids();

        const refusal =
            /Refusing to destroy the cluster: it holds keys[^]*`aliases`[^]*`backup`[^]*`backup: false`.*SKIP_BACKUP=true/;
        expect(await stack.fails(...DESTROY)).toMatch(refusal);
        // A delete is shown only what the last `up` has stored.
        expect(await declare('backup: { directory: "late" }').fails(...DESTROY, "--run-program")).toMatch(refusal);
        expect(await isAccepted(loginOf(first, "app"), "/app/key")).toBe(true);
        expect(await declare().up()).toEqual(first);

        expect(await declare("", "renamed").fails(...UP)).toMatch(refusal);
        expect(await declare().up()).toEqual(first);
        expect([stack.pids(), await keys(first)]).toEqual([pids, ["kept"]]);

        await declare("backup: false").ok(...UP);
        await stack.destroy();
    });

    test("is ended anywhere under PULUMI_ETCD_SKIP_BACKUP, and a proxy's own key does not count as one", async (context) => {
        const stack = await HookedStack.create(context);
        stack.defaults = "";
        const after = `new etcd.Proxy("front", { cluster, size: 1, resolverPrefix: "/p", platform: ${Stack.prototype.local.call(stack, "p")} });`;
        await stack.declare("size: 1", { after }).ok(...UP);
        await stack.destroy();

        await put(await stack.declare("size: 1").up(), "key");
        await stack.fails(...DESTROY);
        stack.env.PULUMI_ETCD_SKIP_BACKUP = "true";
        await stack.destroy();
    });
});

test.concurrent("a destroy that a broken store refuses cuts no client off, and one `up` undoes it", async (context) => {
    const stack = await Stack.create(context);
    const folder = join(stack.folder, "backups");
    const first = await stack.declare('size: 1, auth: true, backup: { directory: "backups" }', { after: APP }).up();
    const pids = stack.pids();
    rmSync(folder, { recursive: true, force: true });
    writeFileSync(folder, "");
    expect(await stack.fails(...DESTROY)).toContain("so the destroy was not made");

    rmSync(folder);
    expect(await stack.up()).toEqual(first);
    expect([await isAccepted(loginOf(first, "app"), "/app/key"), stack.pids()]).toEqual([true, pids]);

    // What came back is still known to be this stack's own.
    await stack.declare('size: 1, auth: true, backup: { directory: "backups" }').ok(...UP);
    expect((await ask(first, (etcd) => etcd.auth.userList())).users).toEqual(["client", "root"]);
});

test.concurrent("what is deleted or reissued right after a refused destroy is revoked", async (context) => {
    const stack = await HookedStack.create(context);
    stack.defaults = "";
    const first = await stack.declare("size: 1, auth: true", { after: APP }).up();
    await put(first, "kept");
    await stack.fails(...DESTROY);

    const second = await stack.declare('size: 1, auth: true, certificates: { reissueClientCert: "leak" }').up();
    expect((await ask(second, (etcd) => etcd.auth.userList())).users).toEqual(["client", "root"]);
    await stack.declare("size: 1, auth: false, backup: false").ok(...UP);
    const logins = [first, loginOf(first, "app"), second];
    expect(await Promise.all(logins.map((login) => isAccepted(login)))).toEqual([false, false, true]);
});

test.concurrent("no empty cluster is founded beside the data that a targeted destroy has left", async (context) => {
    const stack = await Stack.create(context);
    const first = await stack.declare().up();
    await put(first, "kept");
    const { leader } = await ask(first, (etcd) => etcd.maintenance.status());
    const slot = first.members.findIndex(({ id }) => id === hex(leader));
    await stack.ok(...DESTROY, "--target", stack.urn("Member", `main-${slot}`), "--target-dependents");

    const error = await stack.fails(...UP);
    expect(error).toContain("these nodes still hold its data");
    expect(stack.pids()).toEqual([]);
    const [, from] = /^ +main-\d-\w+: (.*\/member\/snap\/db)$/m.exec(error)!;
    expect(await keys(await stack.declare(`restore: ${JSON.stringify({ from })}`).up())).toEqual(["kept"]);
});

test.concurrent("a platform with no slots does not end a cluster", async (context) => {
    const stack = await Stack.create(context);
    const first = await stack.declare("size: 1", { opts: "protect: true" }).up();
    stack.platform = `{ ...${stack.platform}, slots: [] }`;
    const { output } = await stack.declare("", { opts: "protect: true" }).start(...UP).ended;
    await stack.expectLive(first);
    expect(output).toContain("`platform` has no slots");
});

test.concurrent("`pruneAfter` deletes what was kept for longer, and nothing else", async (context) => {
    const stack = await Stack.create(context);
    const name = uniqueName();
    await put(await stack.declare("size: 1", { name }).up(), "key");
    const last = savedIn(await stack.destroy())!;
    const oldLast = last.replace(/-\d{8}T/, "-20200101T");
    const ofOtherStack = oldLast.replace("-test.test-", "-test.other-");
    for (const copy of [oldLast, ofOtherStack]) writeFileSync(copy, readFileSync(last));

    const first = await stack.up();
    await save(stack, first, "snap.db");
    for (const id of ["1", "2"])
        await stack.declare(`size: 1, restore: { from: "snap.db", id: "${id}" }`, { name }).ok(...UP);
    const node = stack.folderOf(first.members[0]);
    const setAside = () => readdirSync(node).filter((file) => file.startsWith("data.set-aside-"));
    const [older, newer] = setAside();
    renameSync(join(node, older), join(node, "data.set-aside-1600000000000"));

    expect(await stack.declare('size: 1, pruneAfter: "30d"', { name }).ok("preview")).toMatch(
        /`pruneAfter` deletes data.set-aside-1600000000000 on .*20200101T/,
    );
    expect(setAside()).toHaveLength(2);
    await stack.up();
    expect(setAside()).toEqual([newer]);
    expect([last, oldLast, ofOtherStack].map(existsSync)).toEqual([true, false, true]);
    await stack.declare('size: 1, pruneAfter: "1s"', { name }).ok(...UP);
    expect(existsSync(last)).toBe(true);
});
