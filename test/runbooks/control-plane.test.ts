import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startApiServer } from "../support/platforms/api-server";
import { proxyPidsUnder } from "../support/system/processes";
import { until } from "../support/system/waiting";
import { Stack, UP, type Outputs } from "../support/stack";

const MAPS = "/api/v1/namespaces/default/configmaps";

test("kube-apiserver behind a Proxy answers and misses no event through a replacement and an upgrade, and serves a restore", async (context) => {
    const stack = await Stack.create(context);
    stack.env.XDG_STATE_HOME = stack.nodesFolder;
    await stack.useExample("control-plane");
    await stack.ok(...UP);
    const first = (await stack.outputs()) as Outputs & { etcdctlEnvironment: Record<string, string> };
    const api = await startApiServer(context, stack);
    const create = async (name: string) => (await api.call(MAPS, { metadata: { name } })).status;
    const list = async () => JSON.parse((await api.call(MAPS)).body);
    const names = async (): Promise<string[]> => (await list()).items.map(({ metadata }: never) => metadata["name"]);

    // As an informer does: a watch that the server ends goes on from its last event, and never from a new list.
    const stopWatching = new AbortController();
    context.onTestFinished(() => stopWatching.abort());
    const [seen, failures]: string[][] = [[], []];
    let version = (await list()).metadata.resourceVersion;
    void (async () => {
        for (;;) {
            const stream = await api.open(`${MAPS}?watch=1&resourceVersion=${version}`, undefined, stopWatching.signal);
            for await (const line of createInterface(stream)) {
                const { type, object } = JSON.parse(line);
                if (type !== "ERROR") seen.push(object.metadata.name);
                else if (object.code === 410) throw new Error(line);
                version = object.metadata.resourceVersion ?? version;
            }
        }
    })().catch((error) => stopWatching.signal.aborted || failures.push(error.message));

    let isLoading = true;
    const created: string[] = [];
    const load = (async () => {
        for (let count = 0; isLoading; count++) {
            // etcd's client sends no write twice, so one that meets a member as it leaves is for its caller to repeat.
            let status = await create(`map-${count}`);
            for (let tries = 1; tries < 3 && status === 500; tries++) status = await create(`map-${count}`);
            if (status === 201 || status === 409) created.push(`map-${count}`);
            else failures.push(`a create got ${status}`);
            const read = await api.call(`${MAPS}/map-${count}`);
            if (read.status !== 200) failures.push(`a read got ${read.body}`);
            await sleep(100);
        }
    })().catch((error) => failures.push(error.message));

    await stack.ok("config", "set", "replace", JSON.stringify(first.members.map(({ name }) => name)));
    await stack.ok(...UP);
    const { members } = await stack.outputs();
    expect(members.filter(({ id }) => first.members.some((old) => old.id === id))).toEqual([]);
    await stack.ok("config", "set", "version", "3.7.4");
    expect(new Set((await stack.ok(...UP)).match(/restart the proxy \S+ with the members' version/g)).size).toBe(2);
    const soFar = created.length;
    await until("it takes a write after the upgrade", () => created.length > soFar || failures.length > 0);
    isLoading = false;
    await load;
    await until("the watch has the last event", () => seen.includes(created.at(-1)!) || failures.length > 0);
    expect(failures).toEqual([]);
    expect(seen).toEqual(created);
    stopWatching.abort();

    const snapshot = join(stack.folder, "snapshot.db");
    const { ETCDCTL_ENDPOINTS: proxies, ...login } = first.etcdctlEnvironment;
    const env = { PATH: process.env.PATH, ...login, ETCDCTL_ENDPOINTS: proxies.split(",")[0] };
    execFileSync("etcdctl", ["snapshot", "save", snapshot], { env, stdio: "pipe" });
    expect(await create("a-mistake")).toBe(201);
    await stack.ok("config", "set", "restore", snapshot);
    await stack.ok(...UP);
    expect(await names()).toEqual(created.toSorted());
    expect(await create("a-mistake")).toBe(201);

    await stack.destroy();
    expect(proxyPidsUnder(stack.folder)).toEqual([]);
});
