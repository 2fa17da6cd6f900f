import { expect, test } from "vitest";
import { withClient } from "../support/clients/client";
import { PodStack } from "../support/platforms/pod-stack";
import { replaceMembersBehindProxies, replacing, upWithProxy, withProxy } from "../support/stories/proxy-story";
import { expectEventually, until } from "../support/system/waiting";

test("proxy pods keep their clients while every member is replaced, return by themselves, and roll", async (context) => {
    const stack = await PodStack.create(context);
    const outputs = await replaceMembersBehindProxies(context, stack, (first) =>
        stack.declare(replacing(first), { after: withProxy() }),
    );
    const { names, clientUrls, endpoint } = outputs.proxy;
    await expectEventually(() => stack.behindEndpoint({ ...outputs, endpoint }), names);
    expect(await stack.names("pvc")).toHaveLength(3);

    // None of the members that it was first started with is left.
    await stack.kubectl("delete", "pod", `${names[0]}-0`);
    await until("it serves again", () =>
        withClient(clientUrls[0], stack.login(outputs), (etcd) => etcd.get("key").exec()).catch(() => false),
    );

    const before = await stack.lives();
    stack.declare("", { after: withProxy("resolverTtlSeconds: 30") });
    await upWithProxy(stack);
    const renewed = (await stack.lives()).filter((life) => !before.includes(life));
    expect(renewed.map((life) => life.split(" ")[0])).toEqual(names.map((name) => `${name}-0`));
    await stack.destroy();
});
