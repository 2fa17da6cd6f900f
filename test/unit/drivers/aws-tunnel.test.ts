// The first login to an instance, when the AWS CLI is missing or fails. The messages are the CLI's own.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { Run } from "../../../dynamic-providers/host/run";
import { awsAccess } from "../../../dynamic-providers/platforms/aws-access";
import { sshHost } from "../../../dynamic-providers/platforms/ssh-host";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";

const MINUTE = 60_000;

afterEach(() => void (vi.unstubAllEnvs(), vi.restoreAllMocks()));

test.for<[string, Record<string, string>, string | undefined]>([
    ["ssm", {}, "`aws` is not on the PATH. Install version 2"],
    ["ssm", { aws: "aws-cli/2.36.0" }, "`session-manager-plugin` is not on the PATH. Install the Session Manager"],
    ["ssm", { aws: "aws-cli/1.45.11", "session-manager-plugin": "1.2.0.0" }, undefined],
    ["instance-connect", { aws: "aws-cli/1.45.11" }, "version 1 of the AWS CLI has no such tunnel"],
    ["instance-connect", { aws: "aws-cli/2.36.0" }, undefined],
    ["direct", {}, undefined],
])("the preview of the route %s, with %j, says: %s", async ([via, programs, refusal], context) => {
    const folder = scratchFolder(context);
    for (const [name, version] of Object.entries(programs))
        writeFileSync(join(folder, name), `#!/bin/sh\necho ${version}\n`, { mode: 0o755 });
    vi.stubEnv("PATH", folder);
    const checking = (async () => awsAccess.check!({}, { via, environment: {} }, new Run({ log: () => {} })))();
    if (refusal) await expect(checking).rejects.toThrow(refusal);
    else await expect(checking).resolves.toHaveProperty("environment");
});

/** Logs in through a tunnel that says `said` and ends. Each line that the run logs makes the next of `skips` pass. */
async function failedLogin(context: Cleanup, said: string, skips: number[], patienceMs = 35 * MINUTE) {
    const now = performance.now.bind(performance);
    let skipped = 0;
    vi.spyOn(performance, "now").mockImplementation(() => now() + skipped);
    const lines: string[] = [];
    const log = (kind: string, line: string) => {
        lines.push(`${kind}: ${line}`);
        const skip = skips.shift() ?? 0;
        setImmediate(() => (skipped += skip));
    };
    const run = new Run({ log, signal: AbortSignal.timeout(20_000) });
    context.onTestFinished(() => run.connections.close());
    const proxyCommand = ["sh", "-c", 'echo "$0" >&2', said];
    const login = {
        address: "127.0.0.1",
        port: 22,
        user: "u",
        sudo: false,
        agent: "none",
        machine: "i-1",
        proxyCommand,
    };
    const creating = sshHost.create({ name: "a", nodeId: "i-1", dataDir: "/", login, patienceMs }, run);
    const message = await (creating as Promise<unknown>).then(String, (error: Error) => error.message);
    return { message, lines };
}

const failed = (code: string) => `An error occurred (${code}) when calling the StartSession operation: no`;

test.for([
    ["SessionManagerPlugin is not found. Please refer to SessionManager Documentation", "Install the Session Manager"],
    ["aws: error: argument operation: Invalid choice, valid choices are:", "Install version 2"],
    ['Unable to locate credentials. You can configure credentials by running "aws configure".', "Log in to AWS"],
    ["The config profile (prod) could not be found", "Log in to AWS"],
    [failed("ExpiredTokenException"), "Log in to AWS"],
])("the first login fails at once on: %s", async ([said, cure], context) => {
    const { message } = await failedLogin(context, said, []);
    expect(message).toMatch(RegExp(`^\\[ssh-unreachable\\] .*\\. ${cure}`));
    expect(message).toContain(said.slice(0, -1));
});

test("a missing permission is given half a minute", async (context) => {
    const { message } = await failedLogin(context, failed("AccessDeniedException"), [30_000]);
    expect(message).toContain("Grant that permission");
});

test("a sleeping agent is awaited past five minutes, with a warning, and until the limit", async (context) => {
    const { message, lines } = await failedLogin(context, failed("TargetNotConnected"), [31 * MINUTE, 4 * MINUTE]);
    expect(lines).toEqual([
        expect.stringMatching(/^status: waiting for a/),
        expect.stringMatching(/^warning: .*up to 35 minutes.*the image has the SSM agent/),
    ]);
    expect(message).toMatch(/^\[ssh-unreachable\] .*the image has the SSM agent/);
});
