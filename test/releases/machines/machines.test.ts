import { describe, test } from "vitest";
import type { Machine } from "../../../tools/vms/machines";
import { Ec2Stack } from "../../support/platforms/ec2-stack";
import { HostStack } from "../../support/platforms/host-stack";
import { destroyWithNoUp, RELEASES, upgradeAfterDisasters, upgradeBehindProxy, type Site } from "../upgrade";

/** The id and the start time of each etcd. */
const LIVES = `cat /proc/[0-9]*/stat 2>/dev/null | grep -F ' (etcd) ' | cut -d' ' -f1,22`;
const FILES = "find /etc -path '/etc/etcd-*' -type f -exec cat {} +";
const WIPE = "systemctl stop 'etcd-*.service'; rm -r $(find /var/lib -type d -path '*/etcd-[0-9]*/data' -prune)";

async function upgradeOn(stack: HostStack, machines: () => Machine[], declare: Site["declare"], release: string) {
    const onEach = async (script: string) => (await Promise.all(machines().map((one) => one.run(script)))).join("");
    const site: Site = {
        stack,
        declare,
        lives: async () => (await onEach(LIVES)).split("\n").filter(Boolean),
        files: () => onEach(FILES),
        wipe: ({ peerUrl }) =>
            machines()
                .find(({ address }) => address === new URL(peerUrl).hostname)!
                .run(WIPE),
    };
    await upgradeAfterDisasters(site, release);
    await upgradeBehindProxy(site, release);
    await destroyWithNoUp(site, release);
}

describe.for(RELEASES)("what $commit deployed", ({ folder }) => {
    test.concurrent("on hosts is upgraded", async (context) => {
        const stack = await HostStack.create(context);
        await stack.boot("a b c");
        const declare: Site["declare"] = (size, args, after) => {
            stack.platform = stack.hosts(["a", "b", "c"].slice(0, size));
            stack.declare(args, { after });
        };
        await upgradeOn(stack, () => Object.values(stack.machines), declare, folder);
    });

    test.concurrent("on EC2 is upgraded", async (context) => {
        const stack = (await Ec2Stack.create(context)).onEc2();
        const declare: Site["declare"] = (size, args, after) => stack.declare(`size: ${size}, ${args}`, { after });
        await upgradeOn(stack, () => [...stack.cloud.machines.values()], declare, folder);
    });
});
