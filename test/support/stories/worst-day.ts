// Backups, a restore and a recovery, for every platform's suite.
import { expect } from "vitest";
import { expectNoSecrets } from "../checks/secrets";
import { contentsOf, withClient } from "../clients/client";
import type { S3 } from "../backups/s3";
import { until } from "../system/waiting";
import { UP, type Outputs, type Stack } from "../stack";

export interface Disasters {
    /** Its disk is gone, and its node is still there. */
    wipe(member: Outputs["members"][number]): Promise<unknown>;
    /** It comes back on its data, if something starts it. */
    crash(member: Outputs["members"][number]): Promise<unknown>;
}

/** A snapshot to S3, a restore of it, a recovery from two lost members of three, and a destroy. */
export async function surviveTheWorstDay(stack: Stack, s3: S3, disasters: Disasters) {
    const base = `auth: true, backup: { s3: ${JSON.stringify(s3.location)} }`;
    const put = (outputs: Outputs, key: string, member = 0) =>
        withClient(outputs.clientUrls[member], stack.login(outputs), (etcd) => etcd.put(key).value("v").exec());
    const contents = (outputs: Outputs) => contentsOf(outputs.clientUrls, stack.login(outputs));

    const first = await stack.declare(base).up();
    await put(first, "before");
    const after = 'module.exports.location = new etcd.Snapshot("now", { cluster }).location;';
    const { location } = (await stack.declare(base, { after }).up()) as Outputs & { location: string };
    expect(await s3.list("manual")).toEqual([location]);
    await put(first, "lost");

    const restore = `${base}, restore: { from: "${location}" }`;
    const restored = await stack.declare(restore).up();
    expect(restored.clusterId).not.toBe(first.clusterId);
    expect(await contents(restored)).toEqual(["before"]);
    // etcd notes on disk that an entry is committed only with the next one, and the crash comes at once.
    for (let times = 0; times < 2; times++) await put(restored, "later", 2);

    const [a, b, survivor] = restored.members;
    await Promise.all([disasters.wipe(a), disasters.wipe(b)]);
    await disasters.crash(survivor);
    const patience = 'timeouts: { start: "25s" }';
    const diagnosis = await stack.declare(`${restore}, ${patience}`).fails(...UP);
    expect(diagnosis).toMatch(new RegExp(`${survivor.name}: running, not serving, with data, at raft index \\d+`));
    const recovered = await stack.declare(`${restore}, ${/recover: ".*",/.exec(diagnosis)![0]}`).up();
    for (const member of [0, 1, 2]) await put(recovered, `through ${member}`, member);
    expect(await contents(recovered)).toEqual(["before", "later", "through 0", "through 1", "through 2"]);
    await stack.ok("preview", "--expect-no-changes");

    await stack.destroy();
    const kinds = (await s3.list()).map((url) => /(\w+)\.db$/.exec(url)![1]);
    expect(kinds.sort()).toEqual(["destroy", "initial", "manual", "recovery", "restore"]);
    expectNoSecrets(stack, "marker-s3");
}

/**
 * The `up` that sets a schedule brings a snapshot. With no run, more come, and only the newest is kept. That one
 * restores, and the job follows the restore.
 */
export async function backUpOnSchedule(stack: Stack, s3: S3) {
    const base = `auth: true, backup: { s3: ${JSON.stringify(s3.location)}, keep: 1`;
    const first = await stack.declare(`${base}, every: "1m" }`).up();
    await withClient(first.clientUrls[0], stack.login(first), (etcd) => etcd.put("kept").value("v").exec());
    const early = await s3.list("scheduled");
    expect(early[0]).toContain(`-${first.clusterId}-`);
    const isReplaced = async () => !(await s3.list("scheduled")).some((url) => early.includes(url));
    await until("the clock brings a newer one in its place", isReplaced, 180_000);
    await stack.declare(`${base} }`).ok(...UP);
    expectNoSecrets(stack, "marker-s3");
    expect(stack.state() + stack.transcript).not.toContain("overdue");

    await stack.declare(`${base}, every: "24h" }`).ok(...UP);
    const [from] = await s3.list("scheduled");
    const restored = await stack.declare(`${base}, every: "24h" }, restore: { from: "${from}" }`).up();
    expect(await contentsOf(restored.clientUrls, stack.login(restored))).toEqual(["kept"]);
    const after = await s3.list("scheduled");
    expect(after).toContain(from);
    expect(after.filter((url) => url !== from)).toEqual([expect.stringContaining(`-${restored.clusterId}-`)]);
    await stack.destroy();
}
