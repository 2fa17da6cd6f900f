import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Connections } from "../../../drivers/connections";
import { PodStack } from "../../support/platforms/pod-stack";
import { processes, signalIfAlive } from "../../support/system/processes";

/** A pod's grace period, which a frozen process would use up. */
const GRACE_MS = 30_000;

test("a pod whose etcd is frozen is stopped well within its grace period", async (context) => {
    const stack = await PodStack.create(context, { volumes: 1 });
    const outputs = await stack.declare("size: 1").up();
    const [{ name }] = outputs.members;
    const { namespace } = stack;
    const namespaceUid = await stack.kubectl("get", "namespace", namespace, "-o", "jsonpath={.metadata.uid}");
    const home = { server: "", namespace, namespaceUid };
    const credentials = { id: { kubeconfig: readFileSync(stack.kubeconfig, "utf8"), context: "ours", home } };
    const node = { id: "id", name, peerUrl: "", clientUrl: "", driver: "kubernetes", options: { namespace } };
    const connections = new Connections();
    context.onTestFinished(() => connections.close());
    const driver = await connections.loadDriver(node, credentials);
    context.onTestFinished(() => driver.close());

    // The bed's pods are processes in its own pid namespace.
    const isOurs = (pid: number) => readFileSync(`/proc/${pid}/environ`, "utf8").includes(`HOSTNAME=${name}-0\0`);
    const etcd = processes().find(({ pid, command }) => command.startsWith("/usr/local/bin/etcd ") && isOurs(pid))!;
    signalIfAlive(etcd.pid, "SIGSTOP");
    const began = performance.now();
    await driver.stop();
    expect(performance.now() - began).toBeLessThan(GRACE_MS / 2);
    expect(processes().map(({ pid }) => pid)).not.toContain(etcd.pid);
    expect((await stack.up()).members).toEqual(outputs.members);
});
