import { expect, test } from "vitest";
import { parseName } from "../../../backups/names";
import { HostStack } from "../../support/platforms/host-stack";
import { startS3 } from "../../support/backups/s3";
import { ROOT, UP } from "../../support/stack";
import { RELEASES } from "../upgrade";

const BRIDGE = "10.20.0.1";

test.for(RELEASES)("a timer that $commit installed is removed, or upgraded", async ({ folder }, context) => {
    const [stack, s3] = await Promise.all([HostStack.create(context), startS3(context, BRIDGE)]);
    await stack.boot("a");
    const { a } = stack.machines;
    const declare = (every?: string) => stack.on("a", `backup: ${JSON.stringify({ s3: s3.location, keep: 1, every })}`);
    const timers = () => a.run("find /etc -name 'etcd-*-backup.timer' -o -name curl.conf");
    const life = () => a.run("systemctl show -p InvocationID 'etcd-*[0-9a-f].service'");

    stack.install(folder);
    await declare("24h").up();
    expect(await timers()).not.toBe("");
    stack.install(ROOT);
    await declare().ok(...UP);
    expect(await timers()).toBe("");
    await stack.destroy();

    stack.install(folder);
    const { clusterId } = await declare("24h").up();
    await a.run("systemctl start $(basename /etc/systemd/system/etcd-*-backup.service)");
    expect(await s3.list("scheduled")).toHaveLength(1);
    const before = await life();
    expect(before).toMatch(/^InvocationID=\w+\n$/);
    stack.install(ROOT);
    await stack.ok("up", "--yes");
    await stack.ok("preview", "--expect-no-changes");
    expect(await life()).toBe(before);
    expect((await s3.list("scheduled")).map((url) => parseName(url)?.clusterId)).toEqual([clusterId]);
    await stack.destroy();
});
