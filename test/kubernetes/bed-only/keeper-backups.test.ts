import { chmodSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startS3 } from "../../support/backups/s3";
import { apply, kubectl, unique } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { UP } from "../../support/stack";
import { withKeeper } from "../../support/stories/keeper";
import { backUpWithNoKeys } from "../../support/stories/keeper-backups";

const NODE = "10.10.0.1";

describe.concurrent("a Keeper on pods", () => {
    test("takes the schedule over, and backs up with no keys", async (context) => {
        const [stack, s3] = await Promise.all([PodStack.create(context), startS3(context, NODE)]);
        const keeperArgs = 'serviceAccount: { name: "backups", annotations: { "eks.amazonaws.com/role-arn": "arn" } },';
        const lives = async () => (await stack.podOf((await stack.outputs()).members[0]))!.metadata!.uid;
        await backUpWithNoKeys(context, stack, { s3, host: NODE, keeperArgs, lives });
        expect(await stack.kubectl("get", "serviceaccount", "backups", "-o", "yaml")).toContain("role-arn: arn");
        await stack.destroy();
    });

    test("backs up to a directory on a claim", async (context) => {
        const [stack, name] = [await PodStack.create(context), unique("shared")];
        const directory = join(stack.folder, "my backups");
        mkdirSync(directory);
        chmodSync(directory, 0o777);
        const common = { accessModes: ["ReadWriteMany"], storageClassName: name };
        context.onTestFinished(async () => void (await kubectl("delete", "pv", name, "--wait=false")));
        await apply({
            apiVersion: "v1",
            kind: "PersistentVolume",
            metadata: { name },
            spec: { ...common, capacity: { storage: "1Gi" }, hostPath: { path: directory } },
        });
        await apply({
            apiVersion: "v1",
            kind: "PersistentVolumeClaim",
            metadata: { name, namespace: stack.namespace },
            spec: { ...common, resources: { requests: { storage: "1Gi" } } },
        });

        const args = `size: 1, backup: ${JSON.stringify({ directory, every: "1h" })}`;
        expect(await stack.declare(args, withKeeper()).fails("preview")).toContain("Pass `backupClaim`");
        await stack.declare(args, withKeeper(`backupClaim: "${name}"`)).ok(...UP);
        expect(readdirSync(directory)).toContainEqual(expect.stringMatching(/-scheduled\.db$/));
        await stack.ok("preview", "--expect-no-changes");
    });
});
