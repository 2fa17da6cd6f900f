// Replaces every member behind a Proxy, for every platform's suite.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { expectNoSecrets } from "../checks/secrets";
import { connect, withClient, type Credentials } from "../clients/client";
import { until } from "../system/waiting";
import type { Cleanup } from "../system/scratch";
import { UP, type Outputs, type Stack } from "../stack";

export type ProxyOutputs = Outputs & {
    proxy: { clientUrls: string[]; names: string[]; endpoint?: string; metricsUrls: string[] };
};

export const NAMESPACE = `/tén ant/$(FLAG_KEY) $HOME %n "a" 'b' \\/`;

/** Code for a program's `after`. */
export const withProxy = (args = "") => `{
    const given = { cluster, resolverPrefix: "proxies", namespace: ${JSON.stringify(NAMESPACE)}, ${args} };
    const { clientUrls, names, endpoint, metricsUrls } = new etcd.Proxy("front", given);
    module.exports.proxy = { clientUrls, names, endpoint, metricsUrls };
}`;

export async function upWithProxy(stack: Stack) {
    await stack.ok(...UP);
    const outputs = (await stack.outputs()) as ProxyOutputs;
    await stack.expectListed(outputs);
    const keys = await withClient(outputs.clientUrls[0], stack.login(outputs), (etcd) =>
        etcd.getAll().prefix(`${NAMESPACE}proxies/`).keys(),
    );
    expect(keys).toEqual(outputs.proxy.clientUrls.map((url) => `${NAMESPACE}proxies/${new URL(url).host}`).sort());
    for (const url of outputs.proxy.clientUrls)
        await withClient(url, stack.login(outputs), (etcd) => etcd.get("key").string());
    return outputs;
}

/** Holds one watch on one proxy and writes through it. Neither connects again, so a proxy that restarts fails it. */
export async function clientOfProxy(context: Cleanup, url: string, login: Credentials) {
    const etcd = await connect(url, login);
    const stream = await etcd.watchClient.watch({ deadline: Infinity });
    const [seen, acknowledged, errors]: string[][] = [[], [], []];
    let isWatching = false;
    stream.on("error", (error) => errors.push(error.message));
    stream.on("data", ({ events }) => {
        isWatching = true;
        seen.push(...events.map(({ kv }) => String(kv.key)));
    });
    stream.write({ create_request: { key: Buffer.from("written/"), range_end: Buffer.from("written0") } });
    await until("the watch is made", () => isWatching);

    let [running, failedInARow, longestFailure] = [true, 0, 0];
    const writing = (async () => {
        for (let count = 0; running; count++) {
            const key = `written/${count}`;
            const isWritten = await etcd
                .put(key)
                .value("v")
                .then(Boolean, () => false);
            if (isWritten) acknowledged.push(key);
            failedInARow = isWritten ? 0 : failedInARow + 1;
            longestFailure = Math.max(longestFailure, failedInARow);
            await sleep(200);
        }
    })();
    const stop = async () => {
        running = false;
        await writing;
    };
    context.onTestFinished(() => stop().then(() => etcd.close()));

    return async function verify(outputs: Outputs, direct: Credentials) {
        const before = acknowledged.length;
        await until("a write goes through", () => acknowledged.length > before);
        await stop();
        await until("the watch has seen every write", () => acknowledged.every((key) => seen.includes(key)));
        expect(errors).toEqual([]);
        // A call that is on its way to a member as it leaves fails, with or without a proxy. Calls go to each in turn.
        expect(longestFailure).toBeLessThanOrEqual(2);
        const stored = await withClient(outputs.clientUrls[0], direct, (member) =>
            member.getAll().prefix(NAMESPACE).keys(),
        );
        expect(stored).toEqual(expect.arrayContaining(acknowledged.map((key) => NAMESPACE + key)));
    };
}

/** `declare` writes the program from the Cluster's arguments. Returns the outputs with all members replaced. */
export async function replaceMembersBehindProxies(
    context: Cleanup,
    stack: Stack,
    declare: (first?: Outputs) => unknown,
) {
    declare();
    expect(await stack.ok("preview")).toContain("etcd-cluster:ProxySet");
    const first = await upWithProxy(stack);
    const verify = await clientOfProxy(context, first.proxy.clientUrls[0], stack.login(first));
    declare(first);
    const replaced = await upWithProxy(stack);
    expect(replaced.members.filter(({ id }) => first.members.some((old) => old.id === id))).toEqual([]);
    expect(replaced.proxy).toEqual(first.proxy);
    await verify(replaced, stack.login(replaced));
    await stack.ok("preview", "--expect-no-changes");
    expect(stack.transcript).not.toContain("without waiting for it");
    expectNoSecrets(stack);
    return replaced;
}

export const replacing = (first?: Outputs) =>
    `replace: ${JSON.stringify(first?.members.map(({ name }) => name) ?? [])}`;
