// The way from Pulumi's machine to the API server is closed, slow, read-only or new.
import { readFileSync, renameSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { expect, test } from "vitest";
import { Connections } from "../../drivers/connections";
import { readRaftState } from "../../etcd/metrics/raft-state";
import { admin } from "../support/platforms/kubectl";
import { PodStack } from "../support/platforms/pod-stack";
import { until } from "../support/system/waiting";
import type { Cleanup } from "../support/system/scratch";
import { UP } from "../support/stack";
import { listen } from "../support/clients/listen";

/** A relay to the API server, which the stack's kubeconfig then names. */
async function relayFor(context: Cleanup, stack: PodStack) {
    const { cluster } = admin.selection;
    const { hostname, port } = new URL(cluster.server);
    const link = { isOpen: true, delayMs: 0 };
    const carry = (from: Socket, to: Socket) => {
        const later = (act: () => unknown) => void setTimeout(act, link.delayMs);
        from.on("data", (chunk) => later(() => to.write(chunk))).on("error", () => {});
        from.on("close", () => later(() => to.end()));
    };
    const relay = createServer((near) => {
        if (!link.isOpen) return void near.destroy();
        const far = connect(Number(port || 443), hostname);
        carry(near, far);
        carry(far, near);
    });
    const server = `https://127.0.0.1:${await listen(context, relay)}`;
    const name = /^[\d.]+$/.test(hostname) ? {} : { "tls-server-name": hostname };
    stack.writeKubeconfig({ cluster: { ...name, ...cluster, server } });
    return link;
}

test("a preview with no route, or with a read-only role, warns and shows what the program changes", async (context) => {
    const stack = await PodStack.create(context);
    const link = await relayFor(context, stack);
    const after = 'new etcd.User("app", { cluster }); new etcd.Proxy("front", { cluster, size: 1 });';
    const declare = (size: number) => stack.declare(`size: ${size}, auth: false`, { after });
    await declare(1).ok(...UP);
    const expectPreviews = async (reason: string) => {
        const output = await declare(1).ok("preview", "--expect-no-changes");
        expect(output).toContain(`This preview cannot look at the etcd pods, since ${reason}`);
        const grown = await declare(3).ok("preview");
        expect(grown).toMatch(/~ .*Membership main update/);
        expect(output + grown).not.toContain("The run will stop");
    };

    link.isOpen = false;
    await expectPreviews("there is no route to the Kubernetes API server");
    expect(await declare(1).fails(...UP)).toContain("[kubernetes-login]");
    link.isOpen = true;
    await stack.grant("view");
    await until("the role has changed", async () => !(await stack.may("get", "secrets")));
    await expectPreviews("the provider's user may not get secrets");
});

test("a member's metrics are read over a link with 250 ms of round trip", async (context) => {
    const stack = await PodStack.create(context, { volumes: 1 });
    const link = await relayFor(context, stack);
    await stack.declare("size: 1").up();
    const [{ outputs }] = stack.resources(":Member");
    const [{ outputs: access }] = stack.resources(":KubernetesAccess");
    const kubernetes = { kubeconfig: readFileSync(stack.kubeconfig, "utf8"), context: "ours", home: access.home };
    const connections = new Connections();
    context.onTestFinished(() => connections.close());

    link.delayMs = 125;
    const driver = await connections.loadDriver(outputs.node, { kubernetes });
    context.onTestFinished(() => driver.close());
    await driver.inspect();
    expect(driver.dialMs).toBeGreaterThan(1500);
    const port = { address: await driver.reach("metrics"), dialMs: driver.dialMs };
    expect(await readRaftState(port, 1000)).toMatchObject({ hasLeader: true });
});

test("a member whose port-forward is forbidden is not taken for one that is down", async (context) => {
    const stack = await PodStack.create(context, { volumes: 1 });
    await stack.declare("size: 1").up();
    const lives = await stack.lives();
    const rules = JSON.parse(await stack.kubectl("get", "role", "pulumi-etcd-cluster", "-o", "jsonpath={.rules}"));
    const kept = rules.filter(({ resources }: { resources: string[] }) => !resources.includes("pods/portforward"));
    await stack.kubectl("patch", "role", "pulumi-etcd-cluster", "--type=merge", "-p", JSON.stringify({ rules: kept }));
    await until("the role has changed", async () => !(await stack.may("get", "pods", "--subresource=portforward")));

    const output = await stack.declare('size: 1, settings: { "snapshot-count": 777 }').fails(...UP);
    expect(output).toMatch(/\[nodes-refuse\][^]*forwarding a port of the pod \S+ through .* HTTP 403/);
    expect(await stack.lives()).toEqual(lives);
});

test("a destroy that runs the program works after the kubeconfig has moved", async (context) => {
    const stack = await PodStack.create(context, { volumes: 1 });
    // Such a provider takes its `kubeconfig` from the variable, so the path is what gets stored.
    stack.providerArgs = '{ context: "ours" }';
    stack.env.KUBECONFIG = stack.kubeconfig;
    await stack.declare("size: 1").up();

    stack.env.KUBECONFIG = `${stack.kubeconfig} of the next job`;
    renameSync(stack.kubeconfig, stack.env.KUBECONFIG);
    await stack.destroy("--run-program");
});
