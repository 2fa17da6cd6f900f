import type { V1Secret } from "@kubernetes/client-node";
import { test } from "vitest";
import { PodStack } from "../../support/platforms/pod-stack";
import { destroyWithNoUp, RELEASES, upgradeAfterDisasters, upgradeBehindProxy, type Site } from "../upgrade";

test.for(RELEASES)("pods that $commit deployed are upgraded", async ({ folder }, context) => {
    const stack = await PodStack.create(context, { volumes: 16 });
    await stack.allowEarlierRelease();
    const site: Site = {
        stack,
        declare: (size, args, after) => stack.declare(`size: ${size}, ${args}`, { after }),
        lives: () => stack.lives(),
        async files() {
            const secrets: V1Secret[] = JSON.parse(await stack.kubectl("get", "secrets", "-o", "json")).items;
            return secrets.flatMap(({ data = {} }) => Object.values(data).map((value) => atob(value))).join("");
        },
        async wipe({ name }) {
            await stack.kubectl("delete", "pvc", `data-${name}-0`, "--wait=false");
            await stack.kubectl("delete", "pod", `${name}-0`);
        },
    };
    await upgradeAfterDisasters(site, folder);
    await upgradeBehindProxy(site, folder);
    await destroyWithNoUp(site, folder);
});
