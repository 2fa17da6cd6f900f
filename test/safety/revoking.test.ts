import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HookedStack } from "../support/hooked-stack";
import { until } from "../support/system/waiting";
import { Stack, UP, type Outputs } from "../support/stack";
import { APP, isAccepted, loginOf, put, save, watch, type Login } from "../support/clients/by-hand";

const certificate = (name: string, more = "") => `{
    const { cert, key } = new etcd.ClientCertificate("${name}", { cluster, ${more} });
    module.exports.${name} = { clientCert: cert, clientKey: key };
}`;

const acceptedAt = (login: Login) =>
    Promise.all(login.clientUrls.map((url) => isAccepted({ ...login, clientUrls: [url] })));

const startsOf = (stack: Stack, { members }: Outputs) =>
    members.map(
        (member) =>
            readFileSync(join(stack.folderOf(member), "etcd.log"), "utf8").split('"starting an etcd server"').length -
            1,
    );

describe.concurrent("a deleted certificate", () => {
    test.for(["3.5.36", "3.6.17", "3.7.4"])(
        "is refused by etcd %s, and its watch is closed",
        async (version, context) => {
            const stack = await Stack.create(context);
            const args = `size: 1, version: "${version}"`;
            const first = await stack.declare(args, { after: certificate("gone") + certificate("kept") }).up();
            const watching = await watch(context, loginOf(first, "gone"), "key");

            await stack.declare(args, { after: certificate("kept") }).ok(...UP);
            expect(await isAccepted(loginOf(first, "gone"))).toBe(false);
            expect([await isAccepted(loginOf(first, "kept")), await isAccepted(first)]).toEqual([true, true]);
            await until("the watch is closed", () => watching.isClosed);
            await stack.ok("preview", "--expect-no-changes");
        },
    );

    test("shares one gated restart with the other deletes of its run, and stays refused after a restore and by new nodes", async (context) => {
        const stack = await Stack.create(context);
        const after = ["a", "b", "c"].map((name) => certificate(name)).join("");
        const first = await stack.declare("", { after }).up();
        await save(stack, first, "before.db");
        const [starts, witness] = [startsOf(stack, first), stack.witness(first)];

        expect(await stack.declare().ok("up", "--yes")).toContain('Deleted or reissued: certificate "a"');
        expect(startsOf(stack, first)).toEqual(starts.map((count) => count + 1));
        await witness.verify(first.clientUrls);
        for (const name of "abc") expect(await acceptedAt(loginOf(first, name))).toEqual([false, false, false]);

        stack.platform = stack.local("second");
        const { clientUrls } = await stack.declare('size: 2, restore: { from: "before.db" }').up();
        expect(await acceptedAt({ ...loginOf(first, "a"), clientUrls })).toEqual([false, false]);
        expect(await acceptedAt({ ...first, clientUrls })).toEqual([true, true]);
    });

    test("is refused by a proxy", async (context) => {
        const stack = await Stack.create(context);
        const proxy =
            'module.exports.proxy = { clientUrls: new etcd.Proxy("front", { cluster, size: 1 }).clientUrls };';
        await stack.declare("size: 1", { after: proxy + certificate("gone") }).ok(...UP);
        const through = loginOf(await stack.outputs(), "proxy");
        await put(loginOf(through, "gone"), "key");

        await stack.declare("size: 1", { after: proxy }).ok(...UP);
        expect([await isAccepted(loginOf(through, "gone")), await isAccepted(through)]).toEqual([false, true]);
        await stack.ok("preview", "--expect-no-changes");
    });

    test("takes those that it was renewed from with it, which until then were valid", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1", { after: certificate("app") }).up();
        const pids = stack.pids();
        const args = 'size: 1, certificates: { lifetime: "30d" }';
        const logins = [first, await stack.declare(args, { after: certificate("app") }).up()].map((outputs) =>
            loginOf(outputs, "app"),
        );
        expect(logins[0].clientCert).not.toBe(logins[1].clientCert);
        expect([await isAccepted(logins[0]), stack.pids()]).toEqual([true, pids]);

        await stack.declare(args).ok(...UP);
        expect(await Promise.all(logins.map((login) => isAccepted(login)))).toEqual([false, false]);
    });
});

test.concurrent("a certificate that is reissued is refused, and its successor is not", async (context) => {
    const stack = await Stack.create(context);
    const first = await stack.declare("size: 1", { after: certificate("app") }).up();
    const second = await stack
        .declare('size: 1, certificates: { reissueClientCert: "leak" }', {
            after: certificate("app", 'reissue: "leak"'),
        })
        .up();
    const logins = [first, loginOf(first, "app"), second, loginOf(second, "app")];
    expect(await Promise.all(logins.map((login) => isAccepted(login)))).toEqual([false, false, true, true]);
    expect(await stack.declare("size: 1", { after: certificate("app") }).ok("preview")).not.toContain(
        "Deleted or reissued",
    );
    expect(await stack.up()).toEqual(second);
});

test.concurrent("a rename by alias and a CA rotation are not shown as revoking anything", async (context) => {
    const stack = await Stack.create(context);
    const after = certificate("app", 'commonName: "app"');
    const first = await stack.declare("size: 1", { after }).up();
    const rotation = 'size: 1, certificates: { authorities: ["initial", "next"] }';
    expect(await stack.declare(rotation, { after }).ok("preview")).not.toContain("to replace");

    stack.declare("size: 1", {
        name: "renamed",
        opts: 'aliases: [{ name: "main" }]',
        after: after.replace('("app"', '("shop"').replace("});", '}, { aliases: [{ name: "app" }] });'),
    });
    expect(await stack.ok("up", "--yes")).not.toContain("Deleted or reissued");
    expect(await stack.outputs()).toEqual(first);
});

test.concurrent("a deleted user's watch is closed, and a destroy restarts nothing", async (context) => {
    const stack = await HookedStack.create(context);
    stack.defaults = "";
    const byName = certificate("app", 'commonName: "app"');
    const user = 'new etcd.User("app", { cluster, roles: ["root"] });';
    const first = await stack.declare("size: 1, auth: true", { after: byName + user }).up();
    const watching = await watch(context, loginOf(first, "app"), "key");
    await stack.declare("size: 1, auth: true", { after: byName }).ok(...UP);
    await until("the watch is closed", () => watching.isClosed, 20_000);

    await stack.declare("size: 1, auth: true", { after: APP }).ok(...UP);
    const calls: string[] = [];
    stack.before = ({ method }) => void calls.push(method);
    await stack.destroy();
    expect(calls).toContain("stop");
    expect(calls).not.toContain("start");
});
