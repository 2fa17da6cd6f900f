import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { withClient } from "../support/clients/client";
import { NAMESPACE, replaceMembersBehindProxies, upWithProxy, withProxy } from "../support/stories/proxy-story";
import { proxyPidsUnder } from "../support/system/processes";
import { until } from "../support/system/waiting";
import { Stack, UP, type Outputs } from "../support/stack";

const scrape = (url: string, { caCert: ca, clientCert: cert, clientKey: key }: Outputs) =>
    new Promise<string>((resolve, reject) =>
        get(url, { ca, cert, key, agent: false }, (response) => resolve(text(response))).on("error", reject),
    );

describe.concurrent("a Proxy", () => {
    test("keeps its clients while every member is replaced, heals, and goes", async (context) => {
        const stack = await Stack.create(context);
        const declare = (first?: Outputs, args = "") => {
            if (first) stack.platform = stack.local("second");
            return stack.declare("", { after: withProxy(args) });
        };
        const outputs = await replaceMembersBehindProxies(context, stack, declare);
        const [name, other] = outputs.proxy.names;
        const { endpoints } = JSON.parse(readFileSync(join(stack.folderOf({ name }), "flags.json"), "utf8"));
        expect(endpoints).toBe(outputs.clientUrls.join(","));
        expect(await scrape(outputs.proxy.metricsUrls[0], outputs)).toContain("etcd_grpc_proxy_cache_hits_total");
        // kubeadm's preflight asks for this, and the manual says what to do about it.
        expect(await scrape(`${outputs.clientUrls[0]}/version`, outputs)).toContain("etcdserver");
        expect(await scrape(`${outputs.proxy.clientUrls[0]}/version`, outputs)).toContain("404");
        await expect(
            withClient(outputs.proxy.clientUrls[0], { caCert: outputs.caCert }, (etcd) => etcd.get("key").string()),
        ).rejects.toThrow("UNAVAILABLE");

        await stack.kill({ name });
        expect(await stack.fails("preview", "--expect-no-changes")).toContain(`1. start the proxy ${name}`);
        declare(outputs, `replace: ["${other}"]`);
        const targets = ["NodeName", "LocalNode", "ProxyNode"].flatMap((kind) => [
            "--target",
            stack.urn(kind, "front-1"),
        ]);
        await followAdvice("proxy-still-needed", {
            meet: () => stack.ok(...UP, ...targets),
            advice: new RegExp(`Refusing to delete the proxy ${other}.*Run \`pulumi up\` with no \`--target\``),
            async follow() {
                expect(proxyPidsUnder(stack.folderOf({ name: other }))).toHaveLength(1);
                expect((await upWithProxy(stack)).proxy.names).toEqual([name, expect.not.stringMatching(other)]);
            },
            expectHealthy: () => stack.expectListed(outputs),
        });

        await stack.declare().up();
        expect(proxyPidsUnder(stack.folder)).toEqual([]);
        const keys = await withClient(outputs.clientUrls[0], outputs, (etcd) => etcd.getAll().keys());
        expect(keys.filter((key) => /^\/pulumi-etcd-cluster\/\w+\/proxies/.test(key))).toEqual([]);
        await stack.destroy();
    });

    test("follows a CA rotation, gives etcdctl what it needs, and refuses auth", async (context) => {
        const stack = await Stack.create(context);
        const directory = JSON.stringify(stack.folder);
        const after = `${withProxy("size: 1, resolverTtlSeconds: 15")}
            module.exports.config = cluster.clientConfig({ directory: ${directory} });
            module.exports.metricsUrls = cluster.metricsUrls;`;
        const declare = (args: string) => stack.declare(`size: 1, ${args}`, { after });
        for (const authorities of ['"initial"', '"initial", "next"', '"next", "initial"', '"next"']) {
            declare(`certificates: { authorities: [${authorities}] }`);
            await upWithProxy(stack);
        }
        const { config, metricsUrls, ...outputs } = (await stack.outputs()) as Outputs & Record<string, never>;
        const { files, etcdctlEnvironment } = config;
        for (const [name, content] of Object.entries<string>(files)) stack.write(name, content);
        const env = { PATH: process.env.PATH, ...(etcdctlEnvironment as object) };
        expect(String(execFileSync("etcdctl", ["put", "key", "value"], { env }))).toBe("OK\n");
        expect(await scrape(metricsUrls[0], outputs)).toContain("etcd_server_has_leader 1");

        const rotated = 'certificates: { authorities: ["next"] }';
        for (const auth of ["true", "pulumi.output(true)"])
            expect(await declare(`${rotated}, auth: ${auth}`).fails("preview")).toContain(
                "cannot serve a cluster with `auth` on",
            );
        // Left out, it stays as it is.
        await stack.declare(`size: 1, ${rotated}, auth: true`).ok(...UP);
        const registered = () =>
            withClient(outputs.clientUrls[0], outputs, (etcd) => etcd.getAll().prefix(NAMESPACE).keys());
        await until("the removed Proxy's registration has expired", async () => (await registered()).length === 0);
        await followAdvice("proxy-with-auth", {
            meet: () => declare(rotated).ok("preview"),
            advice: /cannot serve a cluster with `auth` on.*Set `auth: false`/,
            follow: () => declare(`${rotated}, auth: false`).ok("up", "--yes"),
            expectHealthy: () => upWithProxy(stack),
        });
        await stack.destroy();
    });
});
