import { X509Certificate } from "node:crypto";
import { describe, expect, test } from "vitest";
import { refusalOf } from "../support/checks/refusal";
import { expectNoSecrets } from "../support/checks/secrets";
import { servedCertificate, withClient } from "../support/clients/client";
import { rotateCa } from "../support/stories/day-two";
import { openSslCa } from "../support/openssl";
import { until } from "../support/system/waiting";
import { Stack, UP } from "../support/stack";

describe.concurrent("certificates", () => {
    test("rotate to the user's own intermediate CA, and no phase can be skipped", async (context) => {
        const stack = await Stack.create(context);
        const root = openSslCa(stack.folder, "root");
        const own = openSslCa(stack.folder, "own", { kind: "rsa", issuer: "root" });
        const next = JSON.stringify({ name: "corp", cert: own.cert + root.cert, key: own.key });
        stack.defaults = "auth: false";
        const first = await stack.declare().up();

        expect(await stack.declare(`certificates: { authorities: [${next}] }`).fails(...UP)).toContain(
            'in turn: ["initial","corp"], then ["corp","initial"], then ["corp"]',
        );
        const plan = await stack.declare(`certificates: { authorities: ["initial", ${next}] }`).ok("preview", "--diff");
        expect(plan.match(/restart \S+, with trust in "initial" and "corp"/g)).toHaveLength(3);

        // Pki has then moved on, and members and clients have not.
        await stack.ok(...UP, "--target", stack.urn("Pki"));
        expect(await stack.declare(`certificates: { authorities: [${next}, "initial"] }`).fails("preview")).toContain(
            'goes from ["initial"] to ["corp","initial"] at once',
        );

        expect((await rotateCa(context, stack, first, next)).caCert).toBe(own.cert + root.cert);
        expectNoSecrets(stack);
        await stack.destroy();
    });

    test("of members and clients are renewed by an `up` after they have expired", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack
            .declare('size: 1, certificates: { lifetime: "30s", serverNames: ["Etcd.Example.com."] }')
            .up();
        const pids = stack.pids();
        await until(
            "they have expired",
            () => Date.now() > Date.parse(new X509Certificate(first.clientCert).validTo) + 1000,
        );
        expect(await refusalOf(first.clientUrls[0], first)).toMatch(/EXPIRED/);

        const renewed = await stack.declare('size: 1, certificates: { serverNames: ["etcd.example.com"] }').up();
        expect(stack.transcript).toMatch(
            /certificates of main-0-\w+ expired at[^]*client certificate "client" expired at/,
        );
        expect((await servedCertificate(renewed.clientUrls[0], renewed)).checkHost("etcd.example.com")).toBeDefined();
        expect(stack.pids()).toEqual(pids);
    });
});

test.concurrent(
    "a preview is a health check that names a member that is down, missing, foreign or stale",
    async (context) => {
        const stack = await Stack.create(context);
        const outputs = await stack.declare('version: "3.5.36"').up();
        const [a, b, c] = outputs.members;
        const check = () => stack.fails("preview", "--expect-no-changes");
        const ask = <Result>(use: Parameters<typeof withClient<Result>>[2]) => withClient(a.clientUrl, outputs, use);
        const untilAccepted = (what: string, call: () => Promise<unknown>) =>
            until(what, () => call().catch(() => undefined));
        await stack.ok("preview", "--expect-no-changes");

        expect(await stack.declare('version: "3.6.17"').fails("preview", "--expect-no-changes")).toContain(
            `restart ${b.name}, with etcd 3.6.17`,
        );
        expect(await stack.declare('version: "3.6.17", settings: { "enable-v2": true }').fails("preview")).toContain(
            '"enable-v2", which etcd 3.6 does not know',
        );
        stack.declare('version: "3.5.36"');

        await untilAccepted("etcd removes it", () =>
            ask((etcd) => etcd.cluster.memberRemove({ ID: BigInt(`0x${c.id}`).toString() })),
        );
        expect(await check()).toContain(`add ${c.name} as a learner`);
        await stack.up();

        await untilAccepted("etcd adds it", () =>
            ask((etcd) => etcd.cluster.memberAdd({ peerURLs: ["https://127.0.0.1:1"], isLearner: true })),
        );
        await stack.kill(b);
        expect(await check()).toMatch(
            new RegExp(`${b.name}: stopped, with data[^]*learner \\w+ at https://127.0.0.1:1 was not added`),
        );
    },
);
