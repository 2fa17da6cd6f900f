// What the CLI prints of errors, drift and changes.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, test } from "vitest";
import { followAdvice } from "../support/advice";
import { handMadeCluster } from "../support/hand-made";
import { Stack, UP } from "../support/stack";

/** Before this part, the CLI prints the first line of each message as progress. */
const diagnosticsOf = (output: string) => output.slice(output.indexOf("Diagnostics:"));

describe.concurrent("the CLI", () => {
    test("prints an error whole and once, with the log of a first member that exits", async (context) => {
        const { expect } = context;
        const stack = await Stack.create(context);
        const key = join(stack.folder, "missing.pem");
        const jwt = `settings: { "auth-token": "jwt,pub-key=${key},priv-key=${key},sign-method=RS256" }`;
        const failure = await stack.declare(`size: 1, ${jwt}`).fails(...UP);
        expect.soft(diagnosticsOf(failure).match(/exited each time/g), failure).toHaveLength(1);
        expect.soft(failure).toMatch(/\| .*missing\.pem[^]*run `pulumi up`/);

        const refusal = await stack.declare("size: 1, tls: false").fails("preview");
        expect.soft(diagnosticsOf(refusal).match(/cannot change on a live cluster/g), refusal).toHaveLength(1);
        expect(refusal).not.toMatch(/Pki\.diff failed|reported to the engine/);
    });

    test("shows a change of `backup` but no secret, warns of a typo in `replace`, and reports drift", async (context) => {
        const { expect } = context;
        const stack = await Stack.create(context);
        const directory = JSON.stringify(join(stack.folder, "backups"));
        const [member] = (await stack.declare(`size: 1, backup: { directory: ${directory} }`).up()).members;
        const drift = ["refresh", "--preview-only", "--expect-no-changes"];
        await stack.ok(...drift);

        const store = createServer((_request, response) => response.writeHead(403).end()).listen(0, "127.0.0.1");
        context.onTestFinished(() => void store.close().closeAllConnections());
        await once(store, "listening");
        const s3 = `{
            bucket: "shown-bucket", prefix: pulumi.secret("marker-prefix"), endpoint: "http://127.0.0.1:${(store.address() as AddressInfo).port}",
            accessKeyId: "marker-id", secretAccessKey: "marker-key",
        }`;
        stack.declare(`size: 1, backup: { s3: ${s3} }, replace: ["main-0-bbbb"]`);
        const preview = await stack.ok("preview", "--diff");
        expect.soft(preview).toMatch(/bucket *: "shown-bucket"/);
        expect.soft(preview).not.toContain("marker-");
        expect.soft(preview).toMatch(/warning: Backups changed: .*`backup\.s3\.bucket`/);
        expect.soft(preview).toMatch(new RegExp(`warning: \`replace\` names main-0-bbbb.*${member.name}`));

        await stack.kill(member);
        expect(await stack.fails(...drift)).toContain(`${member.name}: stopped`);
    });

    test("shows where `adopt` points, and keeps its key out of the diff and the state", async (context) => {
        const { expect } = context;
        const [stack, { endpoints, clusterId, ca }] = await Promise.all([
            Stack.create(context),
            handMadeCluster(context),
        ]);
        const adopt = JSON.stringify({ endpoints, clusterId, ca });
        const output = await stack.declare(`size: 1, adopt: ${adopt}`).ok("up", "--yes", "--diff");
        expect(output).toMatch(/adopt *: \{[^]*?endpoints *: \[\s+\S+ "https:/);
        expect(output + stack.state()).not.toContain("PRIVATE KEY");
    });

    test("refuses a state that a newer release has stored", async (context) => {
        const stack = await Stack.create(context);
        await stack.declare("size: 1, tls: false").up();
        // No newer release exists, so its state is made by hand, and put back in place of installing it.
        const state = (await stack.start("stack", "export", "--show-secrets").ended).stdout;
        const load = (text: string) => (
            stack.write("state.json", text),
            stack.ok("stack", "import", "--file", "state.json")
        );
        await load(state.replaceAll(/"format": \d+/g, '"format": 99'));
        await followAdvice("newer-state", {
            meet: async () => Promise.reject(new Error(await stack.fails("preview"))),
            advice: /Install that release/,
            follow: () => load(state),
            expectHealthy: () => stack.up(),
        });
    });
});
