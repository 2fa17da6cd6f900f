// Users, Roles and certificates store no way to their cluster, and must still work in runs that leave it out.
import { expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { secretsIn } from "../support/checks/secrets";
import { HookedStack } from "../support/hooked-stack";
import { DESTROY, Stack, UP } from "../support/stack";
import { APP, etcdctl, isAccepted, loginOf, logsIn, put } from "../support/clients/by-hand";

const ARGS = "size: 1, auth: true";
const KINDS = /:(User|Role|Certificate|Revocations|Snapshot)$/;

test.concurrent(
    "credentials and snapshots store no key but their own, and a refresh still sees their drift",
    async (context) => {
        const stack = await Stack.create(context);
        const backup = `backup: { directory: ${JSON.stringify(`${stack.folder}/backups`)} }`;
        const after = `${APP} new etcd.Snapshot("now", { cluster });`;
        const outputs = await stack.declare(`${ARGS}, ${backup}`, { after }).up();
        const { stdout } = await stack.start("stack", "export", "--show-secrets").ended;
        const resources: { type: string; outputs?: object }[] = JSON.parse(stdout).deployment.resources;
        const stored = resources.filter(({ type }) => KINDS.test(type));
        expect(stored).toHaveLength(9);
        const withoutOwnKeys = stored.map((resource) => ({
            ...resource,
            outputs: { ...resource.outputs, key: undefined },
        }));
        expect(secretsIn(JSON.stringify(withoutOwnKeys), "signingKey")).toEqual([]);

        await stack.ok("refresh", "--preview-only", "--expect-no-changes");
        await etcdctl(stack, outputs, "user", "grant-role", "app", "root");
        expect(await stack.ok("refresh", "--preview-only")).toContain(
            'The user "app" is missing, or is not as the program',
        );
    },
);

test.concurrent("credentials are made and deleted by runs that target them, and not the Cluster", async (context) => {
    const stack = await Stack.create(context);
    await stack.declare(ARGS).ok(...UP);
    await stack.declare(ARGS, { after: APP }).ok(...UP, "--target", "**::app", "--target", "**pulumi:Stack::**");
    const outputs = await stack.outputs();
    const app = loginOf(outputs, "app");
    expect([await isAccepted(app, "/app/key"), await logsIn(outputs, "app", "secret")]).toEqual([true, true]);

    await followAdvice("cluster-left-out", {
        async meet() {
            throw new Error(await stack.fails(...DESTROY, "--target", "**::app"));
        },
        advice: /keep your `--target` on `pulumi up`, and add `--target '(.*?)'`/,
        follow: ([, target]) => stack.declare(ARGS).ok(...UP, ...ONLY_APP.slice(0, -1), target),
        async expectHealthy() {
            expect([await isAccepted(app, "/app/key"), await logsIn(outputs, "app", "secret")]).toEqual([false, false]);
            expect(await isAccepted(await stack.up())).toBe(true);
        },
    });
});

const ONLY_APP = ["User", "Role", "ClientCertificate"]
    .map((type) => `**:${type}**::app`)
    .concat("**:Revocations::*")
    .flatMap((target) => ["--target", target]);

test.concurrent("a certificate is not called deleted by a run that leaves out a Proxy", async (context) => {
    const stack = await Stack.create(context);
    const proxy = 'module.exports.proxy = { clientUrls: new etcd.Proxy("front", { cluster, size: 1 }).clientUrls };';
    const certificate = `const { cert, key } = new etcd.ClientCertificate("app", { cluster });
        module.exports.app = { clientCert: cert, clientKey: key };`;
    await stack.declare("size: 1", { after: proxy + certificate }).ok(...UP);
    const outputs = await stack.outputs();
    const logins = [outputs, loginOf(outputs, "proxy")].map((login) => loginOf(login, "app"));
    const accepted = () => Promise.all(logins.map((login) => isAccepted(login)));

    await followAdvice("cluster-left-out", {
        async meet() {
            const output = await stack.declare("size: 1", { after: proxy }).fails(...UP, ...ONLY_APP);
            expect(await stack.fails(...UP, ...ONLY_APP, "--target", "**::main")).toContain("[cluster-left-out]");
            expect(await accepted()).toEqual([true, true]);
            throw new Error(output);
        },
        advice: /the proxies front-0-\w+.*Run `pulumi up` with no `--target`/,
        follow: () => stack.ok(...UP),
        expectHealthy: async () => expect(await accepted()).toEqual([false, false]),
    });
});

test.concurrent(
    "a targeted run after a refused destroy does not forget the credentials it dropped",
    async (context) => {
        const stack = await HookedStack.create(context);
        stack.defaults = "";
        const outputs = await stack.declare(ARGS, { after: APP }).up();
        const app = loginOf(outputs, "app");
        await put(outputs, "kept");
        await stack.fails(...DESTROY);

        await followAdvice("cluster-left-out", {
            async meet() {
                throw new Error(await stack.declare(ARGS).fails(...UP, ...ONLY_APP));
            },
            advice: /Run `pulumi up` with no `--target`/,
            follow: () => stack.ok(...UP),
            async expectHealthy() {
                expect([await isAccepted(app, "/app/key"), await logsIn(outputs, "app", "secret")]).toEqual([
                    false,
                    false,
                ]);
                expect((await stack.outputs()).clientCert).toBe(outputs.clientCert);
            },
        });
    },
);
