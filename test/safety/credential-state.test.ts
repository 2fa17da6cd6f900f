// Users, Roles and certificates store no way to their cluster, and must still work in runs that leave it out.
import { expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { secretsIn } from "../support/checks/secrets";
import { DESTROY, Stack, UP } from "../support/stack";
import { APP, etcdctl, isAccepted, loginOf, logsIn } from "./by-hand";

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
        follow: ([, target]) => stack.declare(ARGS).ok(...UP, "--target", "**::app", "--target", target),
        async expectHealthy() {
            expect([await isAccepted(app, "/app/key"), await logsIn(outputs, "app", "secret")]).toEqual([false, false]);
            expect(await isAccepted(await stack.up())).toBe(true);
        },
    });
});
