import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isAccepted, snapshotsIn, watch } from "../support/clients/by-hand";
import { followAdvice } from "../support/advice";
import { expectNoSecrets } from "../support/checks/secrets";
import { Command } from "../support/command";
import { HookedStack } from "../support/hooked-stack";
import { until } from "../support/system/waiting";
import { Stack, UP, type Outputs } from "../support/stack";

type WithPassword = Outputs & { clientPassword: string; accessKit: string; environment: Record<string, string> };

const after = `
    const role = new etcd.Role("app", { cluster, permissions: [{ prefix: "/app/", access: "readwrite" }] });
    new etcd.User("app", { cluster, roles: [role.name], password: "marker-app" });
    const { clientPassword, accessKit } = cluster;
    Object.assign(module.exports, { clientPassword, accessKit, environment: cluster.clientConfig().etcdctlEnvironment });`;
const asApp = (outputs: Outputs) => ({ ...outputs, user: "app", clientPassword: "marker-app" });

/** Those that the state has as secrets. */
async function passwordsOf(stack: Stack) {
    const { stdout } = await stack.start("stack", "export", "--show-secrets").ended;
    const found = [...new Set(stdout.match(/\b[\da-f]{48}\b/g))];
    expect(found.length).toBeGreaterThanOrEqual(3);
    return found;
}

describe.concurrent('a stack with `login: "password"`', () => {
    test("serves TLS with no client certificate, backs up, rotates, and shows no password", async (context) => {
        const stack = await Stack.create(context);
        const backups = join(stack.folder, "backups");
        stack.defaults = `auth: true, login: "password", backup: { directory: ${JSON.stringify(backups)} }`;
        const first = (await stack.declare("", { after }).up("--diff")) as WithPassword;
        expect(stack.transcript).not.toContain("unencrypted");
        expect([first.clientCert, first.environment.ETCDCTL_PASSWORD]).toEqual(["", first.clientPassword]);
        const logins = [first, asApp(first), { ...first, clientPassword: undefined }];
        expect(await Promise.all(logins.map((login) => isAccepted(login, "/app/key")))).toEqual([true, true, false]);
        await stack.ok("preview", "--expect-no-changes");

        await followAdvice("login-changed", {
            meet: async () =>
                Promise.reject(new Error(await stack.declare('login: "certificate"', { after }).fails("preview"))),
            advice: /Set `(login: "password")` again/,
            follow: ([, argument]) => stack.declare(argument, { after }).ok("preview", "--expect-no-changes"),
            expectHealthy: () => stack.expectLive(first),
        });

        const command = new Command(context, stack);
        await command.ok("kit", "--out", "old.kit");
        const watching = await watch(context, first, "key");
        const second = (await stack
            .declare('rotatePasswords: { root: "1", client: "1" }', { after })
            .up("--diff")) as WithPassword;
        await until("the old password's watch is closed", () => watching.isClosed);
        expect([await isAccepted(first), await isAccepted(second), await isAccepted(asApp(first), "/app/key")]).toEqual(
            [false, true, true],
        );
        await stack.declare("", { after }).ok("preview", "--expect-no-changes");

        // The outputs must have a new password even if the run then fails.
        await command.ok("maintenance", "start", second.members[2].name, "--yes");
        expect(await stack.declare('rotatePasswords: { client: "2" }', { after }).fails(...UP)).toContain(
            "[in-maintenance]",
        );
        expect([await isAccepted(second), await isAccepted(await stack.outputs())]).toEqual([false, true]);
        await command.ok("maintenance", "end", second.members[2].name, "--yes");
        const third = (await stack.up()) as WithPassword;

        const team = await Stack.create(context);
        team.env.KIT = third.accessKit;
        team.write(
            "index.js",
            `new (require("pulumi-etcd-cluster").User)("team", { cluster: process.env.KIT, roles: ["app"], password: "marker-team" });`,
        );
        await team.ok(...UP);
        expect(await isAccepted({ ...second, user: "team", clientPassword: "marker-team" }, "/app/key")).toBe(true);

        const passwords = await passwordsOf(stack);
        expect(await command.ok("--kit", "old.kit", "ctl", "--", "user", "list")).toBe(
            "app\nclient\npulumi-etcd-cluster\nroot\nteam\n",
        );
        expect(await command.json("status")).toMatchObject({ state: "healthy" });
        await command.ok("snapshot", "save", "--yes");
        expectNoSecrets(stack, "marker-app", first.clientPassword, ...passwords);
        expectNoSecrets(team, "marker-team", third.clientPassword);
        await stack.destroy();
        expect(["initial", "manual", "destroy"].map((kind) => snapshotsIn(backups, kind).length)).toEqual([1, 1, 1]);
    });

    test("begins to use passwords without TLS, warns, and is not locked out by a killed rotation", async (context) => {
        const stack = await HookedStack.create(context);
        const args = 'size: 2, tls: false, auth: true, login: "password"';
        await stack.declare("size: 2, tls: false").up();
        const pids = stack.pids();
        const first = (await stack.declare(args, { after }).up()) as WithPassword;
        expect(stack.pids()).toEqual(pids);
        expect(stack.transcript).toContain("every password crosses the network unencrypted");

        const killRotation = async (value: string, old: WithPassword) => {
            stack.declare(`${args}, rotatePasswords: { root: "${value}", client: "${value}" }`, { after });
            const run = await stack.upUntil(async () => !(await isAccepted(old)));
            run.child.kill("SIGKILL");
            await stack.providerHasEnded();
            run.release();
            await run.ended;
            await stack.ok("cancel", "--yes");
        };
        await killRotation("1", first);
        const second = (await stack.up()) as WithPassword;
        expect([await isAccepted(first), await isAccepted(second)]).toEqual([false, true]);
        await stack.ok("preview", "--expect-no-changes");

        // A destroy has only the state from before the rotation. It must log in to take its snapshot.
        const backups = join(stack.folder, "backups");
        stack.defaults = `backup: { directory: ${JSON.stringify(backups)} }`;
        await stack.declare(args, { after }).up();
        await killRotation("2", second);
        await stack.destroy();
        expect(snapshotsIn(backups, "destroy")).toHaveLength(1);
    });
});
