import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { startS3 } from "../../support/backups/s3";
import { HostStack } from "../../support/platforms/host-stack";
import { UP } from "../../support/stack";
import { withKeeper } from "../../support/stories/keeper";
import { backUpWithNoKeys } from "../../support/stories/keeper-backups";

const BRIDGE = "10.20.0.1";

describe.concurrent("a Keeper on machines", () => {
    test("takes the schedule over, and backs up with no keys", async (context) => {
        const [stack, s3] = await Promise.all([HostStack.create(context), startS3(context, BRIDGE)]);
        await stack.boot("a");
        stack.platform = stack.hosts("a");
        await backUpWithNoKeys(context, stack, {
            s3,
            host: BRIDGE,
            lives: () => stack.machines.a.run("pidof etcd || pgrep '^etcd-3'"),
        });
        await stack.destroy();
    });

    test("backs up to a directory only if Pulumi sees the same one", async (context) => {
        const stack = await HostStack.create(context);
        await stack.boot("a");
        const { a } = stack.machines;
        // The bed has a /run of its own.
        const directory = `/run/backups ${a.number} %h`;
        await a.run(`install -d -m 777 /srv/shared; ln -s /srv/shared '${directory}'`);
        stack.platform = stack.hosts("a");
        stack.declare(
            `backup: ${JSON.stringify({ directory, every: "1h" })}, timeouts: { start: "30s" }`,
            withKeeper(),
        );
        expect(await stack.fails(...UP)).toMatch(/\[backup-job-failed\].*must be the same shared folder/);

        rmSync(directory, { recursive: true });
        symlinkSync(`${process.env.VM_BED}/machines/m${a.number}/root/srv/shared`, directory);
        await stack.ok(...UP);
        expect(readdirSync(directory)).toEqual([expect.stringMatching(/-scheduled\.db$/)]);
        await stack.ok("preview", "--expect-no-changes");
    });
});
