// What a Keeper's backups must do on pods and on machines.
import { expect } from "vitest";
import { ageKey, savedMoment } from "../backups/keeper";
import { startLogins } from "../backups/logins";
import type { S3 } from "../backups/s3";
import { expectNoSecrets } from "../checks/secrets";
import { withClient } from "../clients/client";
import { Command } from "../command";
import type { Cleanup } from "../system/scratch";
import { UP, type Stack } from "../stack";
import { withKeeper } from "./keeper";

/** `host` is an address of this machine that the nodes reach. `lives` changes when a member restarts. */
export async function backUpWithNoKeys(
    context: Cleanup,
    stack: Stack,
    { s3, host, keeperArgs = "", lives }: { s3: S3; host: string; keeperArgs?: string; lives: () => Promise<unknown> },
) {
    const command = new Command(context, stack);
    const declare = (backup: object, keeper: string | undefined, more = "") =>
        stack.declare(
            `size: 1, backup: ${JSON.stringify(backup)}, ${more}`,
            keeper === undefined ? {} : withKeeper(keeper),
        );
    const withKeys = { s3: s3.location, every: "1d" };
    await declare(withKeys, undefined).ok(...UP);
    const [jobs, before] = [() => [...stack.resources(":CronJob"), ...stack.resources(":BackupTimer")], await lives()];
    expect(jobs()).toHaveLength(1);
    await declare(withKeys, keeperArgs).ok(...UP);
    expect([jobs(), await lives()]).toEqual([[], before]);
    expect(await s3.list("scheduled")).toContainEqual(expect.stringMatching(/-k\w{6}-scheduled/));

    const { accessKeyId, secretAccessKey, ...bucket } = s3.location;
    Object.assign(stack.env, {
        AWS_ACCESS_KEY_ID: accessKeyId,
        AWS_SECRET_ACCESS_KEY: secretAccessKey,
        AWS_EC2_METADATA_DISABLED: "true",
    });
    const { recipient, file } = await ageKey(stack.folder);
    const backup = { s3: bucket, continuous: true, encryptTo: recipient, kitTo: recipient };
    const role = `${keeperArgs} env: { AWS_EC2_METADATA_SERVICE_ENDPOINT: "${await startLogins(context, s3.location, host)}" }`;
    await declare(backup, role).ok(...UP);
    await stack.ok("preview", "--expect-no-changes");
    const outputs = await stack.outputs();
    const put = (value: string) =>
        withClient(outputs.clientUrls[0], stack.login(outputs), (etcd) => etcd.put("k").value(value).exec());
    await put("good");
    const at = await savedMoment(command);
    await put("bad");

    await declare(backup, role, `restore: ${JSON.stringify({ at, identity: file })}`).ok(...UP);
    expect(await command.ok("ctl", "--", "get", "k")).toContain("good");
    expectNoSecrets(stack, "marker-s3");
}
