// These reach behind Kubernetes, to its DNS server and its disks, so they never run on a user's cluster.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { memberList } from "../../support/clients/client";
import { BED, kubectl } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { signalIfAlive } from "../../support/system/processes";
import { until } from "../../support/system/waiting";
import { UP } from "../../support/stack";

test("a join waits for DNS that answers late, and is withdrawn if it never does; an emptied volume is rejoined", async (context) => {
    const stack = await PodStack.create(context);
    const first = await stack.declare("size: 1").up();
    const witness = stack.witness(first);
    const dns = Number(readFileSync(join(BED!, "coredns.pid"), "utf8"));
    context.onTestFinished(() => signalIfAlive(dns, "SIGCONT"));

    signalIfAlive(dns, "SIGSTOP");
    expect(await stack.declare('size: 3, timeouts: { join: "8s" }').fails(...UP)).toMatch(/Joining main-1-\w+ failed/);
    expect(await stack.ask(first.clientUrls[0], first, memberList)).toMatchObject(first.members);

    const growing = stack.declare("size: 3").up();
    const log = () => stack.kubectl("logs", "-l", "pulumi-etcd-cluster/slot=1", "--tail=50").catch(() => "");
    await until(
        "the joiner has failed to reach its peer",
        async () => (await log()).includes("failed to get cluster response"),
        120_000,
    );
    signalIfAlive(dns, "SIGCONT");
    const grown = await growing;

    // The claim stays, so only etcd's own exit shows that the data is gone.
    const [, emptied] = grown.members;
    const volume = await stack.kubectl("get", "pvc", `data-${emptied.name}-0`, "-o", "jsonpath={.spec.volumeName}");
    const folder = await kubectl("get", "pv", volume, "-o", "jsonpath={.spec.local.path}");
    await stack.kubectl("scale", "statefulset", emptied.name, "--replicas=0");
    await until("it has stopped", async () => !(await stack.podOf(emptied)));
    for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
    const healed = await stack.up();
    expect(healed.members.map(({ id }, slot) => id === grown.members[slot].id)).toEqual([true, false, true]);
    await witness.verify(healed.clientUrls);
});
