import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { HookedStack } from "../support/hooked-stack";
import { killEtcdUnder } from "../support/system/processes";
import { DESTROY, Stack, UP } from "../support/stack";

describe.concurrent("a live voter's node", () => {
    test("outlives --continue-on-error with a new node that fails, and the next run finishes", async (context) => {
        const stack = await HookedStack.create(context);
        const first = await stack.declare().up();
        const witness = stack.witness(first);
        const pids = stack.pids();
        stack.platform = stack.local("second");
        stack.before = ({ node, method }) => {
            if (method === "prepare" && node.startsWith("main-1")) throw new Error("out of capacity");
        };

        expect(await stack.declare().fails(...UP, "--continue-on-error", "--refresh")).toMatch(
            /Could not prepare main-1-\w+: out of capacity/,
        );
        expect(stack.pids()).toEqual(pids);

        stack.before = () => {};
        await witness.verify((await stack.up()).clientUrls);
    });

    test("outlives --replace of any part, and `protect` blocks only a destroy", async (context) => {
        const stack = await Stack.create(context);
        const opts = "protect: true";
        const first = await stack.declare("size: 2, tls: false", { opts }).up();
        expect(stack.transcript).toContain("`size` is 2, which tolerates no more failures than 1");
        expect(first).toMatchObject({ caCert: "", clientUrls: [expect.stringMatching(/^http:/), expect.anything()] });
        const witness = stack.witness(first);

        expect(await stack.fails("destroy", "--yes")).toContain("protected");
        const moved = await stack
            .declare("size: 1, tls: false", { opts })
            .up("--replace", stack.urn("LocalNode", "main-0"));
        expect(moved.clientUrls).toHaveLength(1);
        expect(first.clientUrls).not.toContain(moved.clientUrls[0]);

        const pids = stack.pids();
        await stack.ok("state", "unprotect", "--all", "--yes");
        stack.declare("size: 1, tls: false");
        expect(
            await stack.up("--replace", stack.urn("Membership"), "--replace", stack.urn("Member", "main-0")),
        ).toEqual(moved);
        expect(await stack.fails("up", "--yes", "--replace", stack.urn("Pki"))).toContain("Pki cannot be replaced");
        expect(await stack.declare("size: 1").fails("preview")).toContain("That cannot change on a live cluster");
        expect(stack.pids()).toEqual(pids);
        await witness.verify(moved.clientUrls);
        await stack.destroy("--run-program", "--refresh");
    });

    test("is kept, with its quorum, by `retainOnDelete`", async (context) => {
        const stack = await Stack.create(context);
        const outputs = await stack.declare("", { opts: "retainOnDelete: true" }).up();
        await stack.ok(...DESTROY);
        expect(stack.resources()).toEqual([]);
        await stack.expectLive(outputs);
    });
});

describe.concurrent("a destroy", () => {
    test("ends when the quorum is gone, and never takes a refused login for a deleted node", async (context) => {
        const stack = await HookedStack.create(context);
        const [, , , gone] = (await stack.declare("size: 4").up()).members;
        const { members } = await stack.declare('timeouts: { destroy: "5s" }').up();
        await stack.kill(members[0]);
        await stack.kill(members[1]);
        stack.before = ({ node }) => {
            if (node === members[1].name) throw new Error("permission denied (publickey)");
        };
        expect((await stack.fails(...DESTROY)).replace(/\n +/g, "\n")).toContain(
            `(permission denied (publickey))\nFix that and run \`pulumi destroy\` again. If they are gone for good, force-delete them: \`PULUMI_ETCD_FORCE_DELETE=${members[1].name} pulumi destroy\`.`,
        );
        expect(stack.resources(":Member").map(({ id }) => id)).toContain(members[1].name);

        // The tickets still name a node that has been deleted.
        stack.before = ({ node }) => {
            if (node === gone.name) throw new Error("no route to host");
        };
        await stack.destroy();
    });

    test("ends when every node is gone, and a cluster under a new name replaces the old", async (context) => {
        const stack = await Stack.create(context);
        const old = await stack.declare("size: 1").up();
        expect((await stack.declare("size: 1", { name: "other" }).up()).clusterId).not.toBe(old.clusterId);

        await killEtcdUnder(stack.folder);
        rmSync(stack.nodesFolder, { recursive: true });
        await stack.destroy();
    });
});
