// The steps and the program are those of docs/adoption.md. Pulumi runs where no name of the cluster resolves.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { expectNoSecrets } from "../../support/checks/secrets";
import { connect, withClient } from "../../support/clients/client";
import { codeUnder, edited, useBlock } from "../../support/docs";
import { unique } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { until } from "../../support/system/waiting";
import type { Cleanup } from "../../support/system/scratch";
import { UP } from "../../support/stack";
import { installChart, ROOT_PASSWORD } from "./chart";

const AS_ROOT = { user: "root", clientPassword: ROOT_PASSWORD };

/** A client of a Service, which logs in again after any failure, as etcd's Go client does. */
function keepWriting(context: Cleanup, url: string) {
    const writer = { url, acknowledged: [] as string[], longestPauseMs: 0, isRunning: true };
    const loop = (async () => {
        for (let sent = 0, last = performance.now(); writer.isRunning; await sleep(100)) {
            const [target, client] = [writer.url, await connect(writer.url, AS_ROOT, 2000)];
            while (writer.isRunning && target === writer.url) {
                const key = `/written/${sent++}`;
                if (
                    !(await client
                        .put(key)
                        .value("v")
                        .exec()
                        .catch(() => false))
                )
                    break;
                writer.acknowledged.push(key);
                [writer.longestPauseMs, last] = [
                    Math.max(writer.longestPauseMs, performance.now() - last),
                    performance.now(),
                ];
                await sleep(100);
            }
            client.close();
        }
    })();
    const stop = () => ((writer.isRunning = false), loop);
    context.onTestFinished(stop);
    return Object.assign(writer, { stop });
}

test("a chart's StatefulSet is adopted and retired from outside, under a writing client", async (context) => {
    const [stack, namespace] = [await PodStack.create(context), unique("data")];
    const chart = await installChart(context, namespace, stack.className);
    const addressOf = async (kubectl: typeof chart, service: string) =>
        `http://${await kubectl("get", "service", service, "-o", "jsonpath={.spec.clusterIP}")}:2379`;
    const writer = keepWriting(context, await addressOf(chart, "etcd"));
    await until("the client writes", () => writer.acknowledged.length > 0);

    stack.writeKubeconfig({ current: "ours" });
    stack.env.KUBECONFIG = stack.kubeconfig;
    stack.declare();
    const program = codeUnder("docs/adoption.md", "Adopt a Helm chart's StatefulSet", "ts")[0].replace(
        /\bdata\b/g,
        namespace,
    );
    await stack.ok("config", "set", "--secret", "rootPassword", ROOT_PASSWORD);
    await stack.ok("config", "set", "clusterId", "0");
    expect(await useBlock(stack, program).fails("preview")).toMatch(/adopt-no-endpoint[^]*cannot list resource "pods"/);

    await chart("create", "role", "list", "--verb=list", "--resource=pods,services");
    await chart("create", "role", "forward", "--verb=get,create", "--resource=pods/portforward");
    for (const role of ["list", "forward"])
        await chart("create", "rolebinding", role, `--role=${role}`, `--serviceaccount=${stack.namespace}:deployer`);
    const [, clusterId] = /set `clusterId: "(\w+)"`/.exec(await stack.fails("preview"))!;
    await stack.ok("config", "set", "clusterId", clusterId);
    expect(await stack.ok("up", "--yes")).toContain("every password crosses the network unencrypted");
    const joined = await stack.outputs();
    expect([joined.clusterId, joined.members.length, joined.version]).toEqual([clusterId, 6, "3.5.36"]);

    writer.url = await addressOf(stack.kubectl.bind(stack), new URL(joined.endpoint!).hostname.split(".")[0]);
    // A new member with simple tokens would take ".INDEX" as a token, after a login at an old one.
    const { token } = await withClient(writer.url, {}, ({ auth }) =>
        auth.authenticate({ name: "root", password: ROOT_PASSWORD }),
    );
    expect(token.split(".")).toHaveLength(3);

    await useBlock(stack, edited(program, "retire: false", "retire: true")).ok(...UP);
    await chart("delete", "statefulset,service", "--all");
    const last = await useBlock(stack, program.replace(/adopt: \{[^]*\},/, "backup: false,")).up();
    expect(last.members.map(({ adopted }) => adopted)).toEqual([undefined, undefined, undefined]);
    await stack.ok("preview", "--expect-no-changes");

    const written = writer.acknowledged.length;
    await until("the client still writes", () => writer.acknowledged.length > written);
    await writer.stop();
    for (const url of last.clientUrls) {
        const stored = await withClient(url, { ...stack.login(last), ...AS_ROOT }, (etcd) =>
            etcd.getAll().prefix("/written/").keys(),
        );
        expect(stored).toEqual(expect.arrayContaining(writer.acknowledged));
    }
    console.log(
        `${writer.acknowledged.length} writes, and the longest pause was ${Math.round(writer.longestPauseMs)} ms.`,
    );
    expectNoSecrets(stack, ROOT_PASSWORD);
    await stack.destroy();
});
