import { expect, test } from "vitest";
import { ofMain } from "../../support/plugin/yaml";
import { expectNoSecrets } from "../../support/checks/secrets";
import { PodStack } from "../../support/platforms/pod-stack";

test("a YAML program runs pods with its explicit provider, whose context is not the ambient one", async (context) => {
    const stack = await (await PodStack.create(context)).switchToYaml();
    stack.env.KUBECONFIG = stack.kubeconfig;
    stack.yaml = { resources: { app: ofMain("User") } };
    await stack.declare("size: 1, auth: true").ok("preview");
    await stack.up();
    const grown = await stack.declare("size: 3, auth: true").up();

    const wiped = grown.members[1];
    await stack.kubectl("delete", "pvc", `data-${wiped.name}-0`, "--wait=false");
    await stack.kubectl("delete", "pod", `${wiped.name}-0`);
    const healed = await stack.up();
    expect(healed.members.map(({ id }) => id)).not.toContain(wiped.id);
    expect((await stack.ask(healed.clientUrls[1], healed, (etcd) => etcd.auth.userList())).users).toContain("app");
    expectNoSecrets(stack);
    await stack.destroy();
});
