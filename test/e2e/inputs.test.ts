import { describe, expect, test } from "vitest";
import { HookedStack } from "../support/hooked-stack";
import { Stack, UP } from "../support/stack";

/** `later(value)` is an output of a resource that does not exist yet. */
const before = `
    let count = 0;
    const provider = { create: async ({ given }) => ({ id: "later", outs: { value: given } }) };
    class Later extends pulumi.dynamic.Resource {}
    const later = (given) => new Later(provider, "later-" + count++, { given, value: undefined }).value;`;

describe.concurrent("input", () => {
    test("that is bad fails the preview, with the argument and the cure", async (context) => {
        const stack = await Stack.create(context);
        const cases = {
            "size: 2.5": "`size` is 2.5. Give a whole number from 1 to 9",
            'settings: pulumi.output({ "quota-backend-byte": 1 })': 'Did you mean "quota-backend-bytes"?',
            "platform: etcd.local({ dataDir: __filename })": "is not a folder",
        };
        for (const [args, error] of Object.entries(cases))
            expect(await stack.declare(args).fails("preview")).toContain(error);
    });

    test("that is not known yet is previewed without a word, and checked once it is known", async (context) => {
        const stack = await Stack.create(context);
        stack.platform = `etcd.local({ dataDir: later(${JSON.stringify(`${stack.nodesFolder}/first`)}) })`;
        const args = (version: string) =>
            `size: 1, version: later("${version}"), settings: { "max-txn-ops": later(7) }`;

        const plan = await stack.declare(args("3.4.1"), { before }).ok("preview");
        expect(plan).toContain("1. start the cluster on main-0 (new)");
        expect(plan).not.toMatch(/04da6b54|warning/);
        expect(await stack.fails(...UP)).toContain("`version` is 3.4.1");
        expect(stack.resources().filter(({ type }) => type.includes("dynamic/etcd-cluster"))).toEqual([]);
    });

    test("`version` may have a v, and is kept once it is left out", async (context) => {
        const stack = await Stack.create(context);
        expect((await stack.declare('size: 1, version: "v3.5.36"').up()).version).toBe("3.5.36");
        await stack.declare('size: 1, version: "3.5.36"').ok("preview", "--expect-no-changes");
        const pids = stack.pids();
        await stack.declare("size: 1").up();

        // The members may be on either version, so it must be said which is meant.
        expect(await stack.declare('size: 1, version: "3.5.99"').fails(...UP)).toContain("Cannot get etcd 3.5.99");
        expect(await stack.declare("size: 1").fails("preview")).toContain(
            "`version` was taken out before the change from 3.5.36 to 3.5.99 had finished",
        );
        expect((await stack.declare('size: 1, version: "3.5.36"').up()).version).toBe("3.5.36");
        expect(stack.pids()).toEqual(pids);
    });

    test("that gives two nodes one name or one address is refused at preview, naming both", async (context) => {
        const stack = await HookedStack.create(context);
        const outputs = await stack.declare("size: 1").up();
        const [{ name, peerUrl }] = outputs.members;
        const twin = { id: "twin", name: "twin", peerUrl: "https://127.0.0.1:1", clientUrl: "https://127.0.0.1:2" };
        const folder = `${stack.folder}/twin`;
        const base = stack.platform;

        for (const [key, value] of Object.entries({ name, peerUrl })) {
            const spec = { ...twin, [key]: value, driver: "local", options: { folder, host: "127.0.0.1", ports: {} } };
            stack.platform = `{ setUp(cluster) {
                const site = ${base}.setUp(cluster);
                return { ...site, declareNode: (node) => node.slot ? { spec: ${JSON.stringify(spec)}, resources: [] } : site.declareNode(node) };
            } }`;
            expect(await stack.declare("size: 2").fails("preview")).toContain(
                `${name} at ${peerUrl} and ${spec.name} at ${spec.peerUrl} have the same ${key}`,
            );
        }
        await stack.expectLive(outputs);
    });
});
