import { expect, test } from "vitest";
import { ofMain } from "../../support/plugin/yaml";
import { expectNoSecrets } from "../../support/checks/secrets";
import { withClient } from "../../support/clients/client";
import { HostStack } from "../../support/platforms/host-stack";

test("a YAML program runs on hosts", async (context) => {
    const stack = await (await HostStack.create(context)).switchToYaml();
    await stack.boot("a b c");
    stack.yaml = { resources: { app: ofMain("User") } };
    await stack.on("a", "auth: true").up();
    const wiped = (await stack.on("a b c", "auth: true").up()).members[1];

    await stack.machines.b.run(
        "systemctl stop 'etcd-*.service' && find /var/lib/etcd-* -name member -prune -exec rm -r {} +",
    );
    const healed = await stack.up();
    expect(healed.members.map(({ id }) => id)).not.toContain(wiped.id);
    expect((await withClient(healed.clientUrls[1], healed, (etcd) => etcd.auth.userList())).users).toContain("app");
    expectNoSecrets(stack);
    await stack.destroy();
});
