// The Kubernetes driver's own promises, with the documented Role and nothing else.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Connections } from "../../drivers/connections";
import { member } from "../../dynamic-providers/cluster/member";
import { Run } from "../../dynamic-providers/host/run";
import { DEFAULT_VERSION as version } from "../../etcd/releases/versions";
import { PodStack } from "../support/platforms/pod-stack";
import { until } from "../support/system/waiting";

test("tickets and claims are swapped atomically beside a pod, which is erased even while it is stuck", async (context) => {
    const stack = await PodStack.create(context, { volumes: 1 });
    const [{ name }] = (await stack.declare("size: 1").up()).members;
    const { namespace } = stack;
    const namespaceUid = await stack.kubectl("get", "namespace", namespace, "-o", "jsonpath={.metadata.uid}");
    const home = { server: "", namespace, namespaceUid };
    const credentials = { id: { kubeconfig: readFileSync(stack.kubeconfig, "utf8"), context: "ours", home } };
    const options = { namespace, size: "1Gi", retain: false };
    const node = { id: "id", name, peerUrl: "", clientUrl: "", driver: "kubernetes", options };
    const connections = new Connections();
    context.onTestFinished(() => connections.close());
    const driver = await connections.loadDriver(node, credentials);
    context.onTestFinished(() => driver.close());
    const lives = await stack.lives();

    const rivals = [..."abcd"];
    const won = await Promise.all(rivals.map((text) => driver.swapClaim!(undefined, text)));
    const winners = rivals.filter((_text, index) => won[index]);
    expect(winners).toEqual([(await driver.inspect()).claim]);
    const swaps = [
        [winners[0], "2"],
        [winners[0], "2"],
        [winners[0], undefined],
        ["2", undefined],
        [undefined, "3"],
    ];
    for (const [index, [from, to]] of swaps.entries()) expect(await driver.swapClaim!(from, to)).toBe(index !== 2);

    const first = (await driver.inspect()).ticket!;
    const revocations = Buffer.from([0x30, 0, 0xff, 0x0a]);
    const write = (config: string, replaces: string | null = first) =>
        driver.writeTicket({ config, version, revocations, replaces });
    const writes = await Promise.allSettled([1, 2, 3, 4].map((spaces) => write(first + " ".repeat(spaces))));
    expect(writes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    await expect(write(first, null)).rejects.toThrow("another run has changed its configuration file");
    await write((await driver.inspect()).ticket!);
    const stored = await stack.kubectl("get", "secret", name, "-o", "jsonpath={.data.revoked\\.crl}");
    expect(stored).toBe(revocations.toString("base64"));

    const remove = async (token: string) => {
        const identity = { token, signingKey: "key" };
        const run = new Run({ log: () => {} });
        run.cluster(identity).erasable.add(node.id);
        await member.delete!(name, { node, version, identity, credentials }, run);
    };
    await remove("stranger");
    expect(await stack.lives()).toEqual(lives);

    // A finalizer stands in for a host that is down. It goes once the driver has begun to erase.
    const finalize = (finalizers: string[] | null) =>
        stack.kubectl("patch", "pod", `${name}-0`, "--type=merge", "-p", JSON.stringify({ metadata: { finalizers } }));
    await finalize(["example.invalid/stuck"]);
    await stack.kubectl("delete", "pod", `${name}-0`, "--wait=false", "--grace-period=1");
    await until("it is stuck", async () => /does not end/.test(await driver.inspect().then(() => "", String)));
    const replicas = () => stack.kubectl("get", "statefulset", name, "-o", "jsonpath={.spec.replicas}");
    await Promise.all([
        remove(JSON.parse(first)["pulumi-etcd-cluster"].token),
        until("it is scaled down", async () => (await replicas()) === "0").then(() => finalize(null)),
    ]);
    expect(await driver.inspect()).toMatchObject({ running: false, ticket: undefined, claim: undefined });
});
