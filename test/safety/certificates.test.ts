import { describe, expect, test } from "vitest";
import { servedCertificate } from "../support/clients/client";
import { openSslCa } from "../support/openssl";
import { Stack, UP } from "../support/stack";
import { isAccepted } from "../support/clients/by-hand";

const HOUR_MS = 3600_000;

/** Every Node process of a run then reads the time from a clock that is ahead. */
function setClock(stack: Stack, aheadMs: number) {
    stack.write(
        "clock.js",
        `const now = ((real) => () => real() + ${aheadMs})(Date.now);
        Date = new Proxy(Date, {
            construct: (target, args, made) => Reflect.construct(target, args.length ? args : [now()], made),
            get: (target, key) => (key === "now" ? now : target[key]),
        });`,
    );
    if (!stack.env.NODE_OPTIONS!.includes("clock.js")) stack.env.NODE_OPTIONS += ` --require ${stack.folder}/clock.js`;
}

describe.concurrent("a clock that is ahead", () => {
    const renewing = 'size: 1, certificates: { lifetime: "30d" }, timeouts: { start: "10s" }';

    test("is noticed before any certificate is renewed", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1").up();
        setClock(stack, 3 * HOUR_MS);
        const { output } = await stack.declare(renewing).start(...UP).ended;
        expect(await isAccepted(first)).toBe(true);
        expect(output).toMatch(/The clock of this machine is 1080\d s ahead of the members' clocks/);
    });

    test("while no member can tell the time leaves certificates that the next run issues again", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare(renewing).up();
        await stack.kill(first.members[0]);
        // Far enough for them to be due, which is all that renews them without a quorum.
        setClock(stack, 25 * 24 * HOUR_MS);
        await stack.fails(...UP);
        expect(await isAccepted(first)).toBe(false);

        setClock(stack, 0);
        expect(await isAccepted(await stack.up())).toBe(true);
    });
});

test.concurrent("a second CA of the same name, made from an old state, is trusted before it signs", async (context) => {
    const stack = await Stack.create(context);
    const phase = (authorities: string) =>
        stack.declare(`size: 1, certificates: { authorities: [${authorities}] }, timeouts: { start: "10s" }`);
    await phase('"initial"').ok(...UP);
    await stack.ok("stack", "export", "--file", "old.json");
    const forgotten = await phase('"initial", "next"').up();
    await stack.ok("stack", "import", "--file", "old.json");

    const both = await stack.up();
    expect(both.caCert).not.toBe(forgotten.caCert);
    expect(await isAccepted(await phase('"next", "initial"').up())).toBe(true);
    expect(await isAccepted(both)).toBe(true);
});

test.concurrent("the key of a CA leaves the state when its rotation is finished", async (context) => {
    const stack = await Stack.create(context);
    const own = openSslCa(stack.folder, "corp");
    const corp = JSON.stringify({ name: "corp", ...own });
    const hasKey = async (authorities: string) => {
        await stack.declare(`size: 1, auth: true, certificates: { authorities: [${authorities}] }`).ok(...UP);
        const { stdout } = await stack.start("stack", "export", "--show-secrets").ended;
        return stdout.includes(own.key.split("\n")[1]);
    };
    for (const phase of [corp, `${corp}, "next"`, `"next", ${corp}`]) expect(await hasKey(phase)).toBe(true);
    expect(await hasKey('"next"')).toBe(false);
});

test.concurrent(
    "more `serverNames` than clients take are refused at preview, and the most that is allowed works",
    async (context) => {
        const stack = await Stack.create(context);
        const naming = (count: number) => {
            const serverNames = Array.from(
                { length: count },
                (_, index) => `${`n${index}`.padEnd(28, "x")}.example.com`,
            );
            return stack.declare(`size: 1, certificates: ${JSON.stringify({ serverNames })}`);
        };
        expect(await naming(6000).fails("preview")).toContain("`certificates.serverNames` has 6000 names");
        const outputs = await naming(1000).up();
        expect((await servedCertificate(outputs.clientUrls[0], outputs)).subjectAltName).toContain("n999x");
    },
);
