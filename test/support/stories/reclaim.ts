// A lost state, the same on every platform. The old stack stays, as a copy of its state may turn up.
import { expect } from "vitest";
import { expectNoSecrets } from "../checks/secrets";
import { contentsOf, withClient } from "../clients/client";
import { until } from "../system/waiting";
import { DESTROY, UP, type Outputs, type Stack } from "../stack";

export const reclaiming = (kit: string) =>
    `reclaim: require("@pulumi/pulumi").secret(require("fs").readFileSync(${JSON.stringify(kit)}, "utf8"))`;

/** The line that Pulumi prints as it has created a resource, and the line of each step of the reconciler. */
export const RESOURCES = /etcd-cluster:\w+ \S+ created/g;
export const STEPS = /step \d+ of \d+: (?!wait)\w+ \S+/g;

/** Kills `pulumi up` at each new line of this kind, until a run gets to its end. Returns the lines. */
export async function upKilledAtEach(stack: Stack, pattern: RegExp) {
    const met: string[] = [];
    for (;;) {
        const run = stack.start(...UP);
        const fresh = () =>
            run.printed.output
                .match(pattern)
                ?.map((line) => line.replace(/^step.*: /, ""))
                .find((line) => !met.includes(line));
        await until("it has taken a step, or ended", () => fresh() ?? run.child.exitCode !== null, 600_000, 5);
        const line = fresh();
        if (line) run.child.kill("SIGKILL");
        const { code, output } = await run.ended;
        if (!line) return (expect(code, output).toBe(0), met);
        met.push(line);
        await stack.ok("cancel", "--yes");
    }
}

/** Puts a key, and returns a check that the present stack has the same cluster, with its CA, its login and its data. */
export async function mark(stack: Stack, old: Outputs) {
    await withClient(old.clientUrls[0], stack.login(old), (etcd) => etcd.put("kept").value("v").exec());
    return async () => {
        const now = await stack.outputs();
        // A kill in the middle of its create renews `clientCert`. The old one must still log in.
        const { clusterId, caCert, version } = old;
        expect(now).toMatchObject({ clusterId, caCert, version });
        await stack.expectListed(now);
        expect(await contentsOf(now.clientUrls, stack.login(old))).toEqual(["kept"]);
        expectNoSecrets(stack);
        return now;
    };
}

/** `declare` writes the old program. The new stack is selected again afterwards. */
export async function expectShutOut(stack: Stack, declare: () => unknown, old = "test") {
    const present = stack.env.PULUMI_STACK!;
    stack.select(old);
    declare();
    expect(await stack.fails(...UP)).toContain("[reclaimed]");
    const { output } = await stack.start(...DESTROY, "--continue-on-error").ended;
    stack.select(present);
    return output;
}
