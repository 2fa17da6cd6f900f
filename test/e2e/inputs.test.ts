import { describe, expect, test } from "vitest";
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
            "size: 2.5": "`size` is 2.5. Pass a whole number from 1 to 9",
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
});
