import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { HookedStack } from "../support/hooked-stack";
import { openSslCa } from "../support/openssl";
import { Stack, UP } from "../support/stack";
import {
    APP,
    ask,
    etcdctl,
    isAccepted,
    loginOf,
    logsIn,
    put,
    save,
    turnPasswordAuthOn,
    type Login,
} from "../support/clients/by-hand";

const usersOf = async (login: Login) => (await ask(login, (etcd) => etcd.auth.userList())).users;
const rolesOf = async (login: Login, name: string) => (await ask(login, (etcd) => etcd.auth.userGet({ name }))).roles;

describe.concurrent("with `auth` left out", () => {
    test("a User or a Role is refused at preview, unless auth is on", async (context) => {
        const stack = await Stack.create(context);
        const refusal = /The cluster's auth is off, so a User or a Role would limit nobody.*`auth: false`/;
        expect(await stack.declare("size: 1", { after: APP }).fails("preview")).toMatch(refusal);

        await stack.declare("size: 1, auth: false", { after: APP }).ok(...UP);
        const late = 'setTimeout(() => new etcd.Role("late", { cluster }), 100);';
        expect(await stack.declare("size: 1", { after: late }).fails("preview")).toMatch(refusal);

        await stack.declare("size: 1, auth: true", { after: APP }).ok(...UP);
        expect(await isAccepted(loginOf(await stack.declare("size: 1", { after: APP }).up(), "app"))).toBe(false);
    });

    test("a new cluster on the user's own CA is refused at preview", async (context) => {
        const stack = await Stack.create(context);
        const own = `certificates: { authorities: [${JSON.stringify({ name: "corp", ...openSslCa(stack.folder, "corp") })}] }`;
        expect(await stack.declare(own).fails("preview")).toMatch(/your CA "corp" has signed.*`auth: false`/);
        await stack.declare(`${own}, auth: false`).ok("preview");
    });
});

describe.concurrent("a user that was made by hand", () => {
    test("and is called client does not get all rights", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1").up();
        await etcdctl(stack, first, "user", "add", "client:theirs");
        await etcdctl(stack, first, "role", "add", "narrow");
        await etcdctl(stack, first, "user", "grant-role", "client", "narrow");
        expect(await stack.declare("size: 1, auth: true").fails("preview")).toContain("`etcdctl user delete client`");
        await stack.fails(...UP);
        expect(await rolesOf(first, "client")).toEqual(["narrow"]);
    });

    test("keeps its password when it is declared or renamed, and outlives its resource", async (context) => {
        const stack = await Stack.create(context);
        const declare = (after = "") => stack.declare("size: 1, auth: true", { after });
        const first = await declare().up();
        await etcdctl(stack, first, "user", "add", "old:theirs");
        await etcdctl(stack, first, "role", "add", "before");
        await etcdctl(stack, first, "user", "grant-role", "old", "before");
        const pids = stack.pids();

        for (const resource of ["old", "renamed"]) {
            await declare(`new etcd.User("${resource}", { cluster, name: "old", roles: ["root"] });`).ok(...UP);
            expect([await logsIn(first, "old", "theirs"), await rolesOf(first, "old")]).toEqual([true, ["root"]]);
        }
        expect(await declare().ok(...UP)).toContain('This stack did not make the user "old", so it stays');
        expect([await logsIn(first, "old", "theirs"), await rolesOf(first, "old")]).toEqual([true, ["before"]]);
        expect(stack.pids()).toEqual(pids);
    });
});

test.concurrent("auth that was turned on by hand is named, and the cluster is not recovered", async (context) => {
    const stack = await Stack.create(context);
    const args = 'tls: false, timeouts: { start: "5s" }';
    const first = await stack.declare(args).up();
    await turnPasswordAuthOn(stack, first);
    const pids = stack.pids();

    for (const recover of ["", 'recover: "lost-quorum-1"']) {
        const error = await stack.declare(`${args}, ${recover}`).fails(...UP);
        expect(error).toMatch(/it has auth on[^]*`etcdctl --user root auth disable`/);
        expect(error).not.toMatch(/no quorum|recover: /);
    }
    await etcdctl(stack, first, "--user", "root:secret", "auth", "disable");
    expect([await stack.up(), stack.pids()]).toEqual([first, pids]);
});

describe.concurrent("an older snapshot", () => {
    test("brings back no deleted user, no old rights and no open cluster, even for a moment", async (context) => {
        const stack = await HookedStack.create(context);
        stack.defaults = "";
        const wide = `${APP.replace('"/app/"', '""')} new etcd.User("leaked", { cluster, roles: ["root"], password: "leaked" });`;
        const first = await stack.declare("size: 2, auth: false", { after: wide }).up();
        await save(stack, first, "open.db");
        await stack.declare("size: 2, auth: true", { after: APP }).ok(...UP);

        // At each call to a node, with the run held there.
        const seen = new Set<string>();
        stack.before = async ({ method }) => {
            if (method === "inspect") return;
            for (const url of first.clientUrls) {
                const answer = await put({ ...loginOf(first, "app"), clientUrls: [url] }, "other").then(
                    () => "taken",
                    String,
                );
                if (/taken|permission denied/.test(answer)) seen.add(/taken|permission denied/.exec(answer)![0]);
            }
        };
        // Left out, `auth` stays on.
        await stack.declare('size: 2, restore: { from: "open.db" }', { after: APP }).ok(...UP);
        stack.before = () => {};
        expect([...seen]).toEqual(["permission denied"]);
        expect(await usersOf(first)).toEqual(["app", "client", "root"]);
        expect(await logsIn(first, "app", "secret")).toBe(true);
        await stack.ok("preview", "--expect-no-changes");
    });

    test("that fills another stack's cluster lists the users that come along", async (context) => {
        const [stack, clone] = await Promise.all([Stack.create(context), Stack.create(context)]);
        const from = `${clone.folder}/prod.db`;
        await save(stack, await stack.declare("size: 1, auth: true", { after: APP }).up(), from);
        expect(await clone.declare(`size: 1, restore: ${JSON.stringify({ from })}`).ok(...UP)).toContain(
            "with their passwords and rights: app.",
        );
    });

    test("that fills a new cluster brings declared users that are deleted with their resources", async (context) => {
        const [stack, clone] = await Promise.all([Stack.create(context), Stack.create(context)]);
        await save(stack, await stack.declare("size: 1, auth: true", { after: APP }).up(), `${clone.folder}/lost.db`);
        const args = 'size: 1, auth: true, restore: { from: "lost.db" }';
        await clone.declare(args, { after: APP }).ok(...UP);
        expect(await usersOf(await clone.declare(args).up())).toEqual(["client", "root"]);
    });

    test("brings back no password and no user that went in the last run, though every node is lost", async (context) => {
        const stack = await Stack.create(context);
        const declare = (after: string, more = "") => stack.declare(`size: 1, auth: true, ${more}`, { after });
        const app = (login: string) => `new etcd.User("app", { cluster, ${login} });`;
        const late = 'setTimeout(() => new etcd.User("late", { cluster }), 100);';
        const first = await declare(app('password: "secret"') + late).up();
        await save(stack, first, "old.db");
        // Membership cannot foresee the delete of one that was declared late, and learns of it in the next run.
        await declare(app('password: "secret"')).ok(...UP);
        await stack.ok(...UP);
        await declare(app("")).ok(...UP);
        await stack.ok("preview", "--expect-no-changes");

        await stack.kill(first.members[0]);
        rmSync(stack.folderOf(first.members[0]), { recursive: true });
        await declare(app(""), 'restore: { from: "old.db" }').ok(...UP);
        expect([await usersOf(first), await logsIn(first, "app", "secret")]).toEqual([
            ["app", "client", "root"],
            false,
        ]);
    });
});

test.concurrent("a recovery leaves users and roles as they are", async (context) => {
    const stack = await HookedStack.create(context);
    const declare = (more = "") =>
        stack.declare(`size: 2, auth: true, timeouts: { start: "10s" }, ${more}`, {
            after: APP.replace('prefix: "/app/"', 'prefix: Promise.resolve("/app/")'),
        });
    const first = await declare().up();
    await stack.kill(first.members[1]);
    rmSync(stack.folderOf(first.members[1]), { recursive: true });

    const refusals: string[] = [];
    stack.before = async ({ method }) => {
        if (method !== "start") return;
        const answer = await put(loginOf(first, "app"), "/app/key").then(() => "", String);
        if (answer.includes("permission denied")) refusals.push(answer);
    };
    await declare('recover: "lost"').ok(...UP);
    expect([refusals, await isAccepted(loginOf(first, "app"), "/app/key")]).toEqual([[], true]);
});
