import { describe, expect, test } from "vitest";
import { Bed } from "../support/bed";
import { PREFIX, ProxyBed } from "../support/proxy-bed";
import { until } from "../support/system/waiting";

const NEVER_SYNCS = { "endpoints-auto-sync-interval": "0s" };
const status = async (proxies: ProxyBed, path: string) =>
    fetch(`http://${await proxies.driver(0).reach("metrics")}${path}`).then(
        (response) => response.status,
        () => undefined,
    );

describe.concurrent("a bare proxy", () => {
    test("stays alive and unregistered when its members are out of reach, and passes /health under auth", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true });
        const proxies = await ProxyBed.create(bed, "p");
        await bed.declare("gone");
        await proxies.startBare(0, "gone");
        await until("it is unhealthy", async () => (await status(proxies, "/health")) === 503);
        expect(await proxies.registered("a")).toEqual([]);

        await bed.up("a", { auth: true });
        await proxies.startBare(0, "a");
        await until("it fails to register", async () =>
            (await proxies.driver(0).readLog()).includes("failed to create a session"),
        );
        await until("it passes for healthy", async () => (await status(proxies, "/health")) === 200);
        expect(await proxies.registered("a")).toEqual([]);
    });

    test("cuts its clients off once the members that it began with are replaced", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const proxies = await ProxyBed.create(bed, "p");
        await proxies.startBare(0, "a b c", NEVER_SYNCS);
        await until("it serves", async () => (await status(proxies, "/proxy/health")) === 200);
        await bed.up("d e f");
        await expect(proxies.ask(0, (etcd) => etcd.get("key").string())).rejects.toThrow(
            /DEADLINE|CANCELLED|UNAVAILABLE/,
        );
        expect(proxies.pids()[0]).toBeDefined();
    });
});

describe.concurrent("proxies", () => {
    test.for([true, false])(
        "that start before, during and after the members all serve and register, 20 times (TLS: %s)",
        async (tls, context) => {
            for (let round = 0; round < 20; round++) {
                const bed = await Bed.create(context, { tls });
                for (const name of "abc") await bed.declare(name);
                const proxies = await ProxyBed.create(bed, "before during after");
                await proxies.startBare(0, "a b c");
                await Promise.all([bed.up("a b c"), proxies.startBare(1, "a b c")]);
                await proxies.roll("a b c");
                expect(await proxies.registered("a")).toEqual(["before", "during", "after"]);
                for (const index of [0, 1, 2]) await proxies.ask(index, (etcd) => etcd.put("key").value("v").exec());
                await Promise.all([..."abc", "before", "during", "after"].map((name) => bed.kill(name)));
            }
        },
    );

    test("one that serves and is not registered is restarted, and the others are left alone", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true });
        const proxies = await ProxyBed.create(bed, "p q");
        await proxies.roll("a");
        const [p, q] = proxies.pids();
        const key = `${PREFIX}/${new URL(proxies.nodes[0].clientUrl).host}`;
        await bed.ask("a", (etcd) => etcd.delete().key(key).exec());

        expect(await proxies.roll("a")).toEqual([`restart the proxy p, since it is not registered at ${key}`]);
        expect(await proxies.registered("a")).toEqual(["p", "q"]);
        expect(proxies.pids().map((pid) => [p, q].includes(pid))).toEqual([false, true]);
        expect(await proxies.roll("a")).toEqual([]);
    });

    test("a change that fails stops at the first, whose old key does not pass for a new one", async (context) => {
        const bed = await Bed.running(context, "a");
        const proxies = await ProxyBed.create(bed, "p q");
        await proxies.roll("a");
        const [, q] = proxies.pids();
        await bed.declare("gone");
        const change = { endpoints: bed.urls("gone"), settings: { resolverPrefix: PREFIX, resolverTtlSeconds: 90 } };

        await expect(proxies.roll("a", change, { start: "3s" })).rejects.toThrow(
            /Could not restart the proxy p, with its new settings: it was started 3 times[^]*serves no read[^]*last lines of the log of p/,
        );
        expect(proxies.pids()[1]).toBe(q);
        expect(await proxies.registered("a")).toEqual(["q"]);
        expect(await proxies.roll("a")).toEqual([
            expect.stringContaining("restart the proxy p, since it serves no read"),
        ]);
    });

    test("the members that one knows stay until it has learnt others, and a stopped one holds up nothing", async (context) => {
        const bed = await Bed.running(context, "a");
        const proxies = await ProxyBed.create(bed, "p");
        await proxies.startBare(0, "a", NEVER_SYNCS);
        await until("it serves", async () => (await status(proxies, "/proxy/health")) === 200);
        await proxies.record("a");
        await expect(bed.up("b", { timeouts: { start: "4s" } })).rejects.toThrow(
            "wait for the proxy p to serve from a member that stays, before a leaves",
        );
        await proxies.ask(0, (etcd) => etcd.put("key").value("v").exec());

        await bed.kill("p");
        const warnings: string[] = [];
        await bed.up("b", { onWarning: (line) => warnings.push(line) });
        expect(warnings).toEqual(["The proxy p does not answer, so members leave without waiting for it."]);
        await bed.expectVoters("b");
    });

    test.for(["3.5.16", "3.5.36", "3.7.4"])("run on etcd %s", async (version, context) => {
        const bed = await Bed.running(context, "a", { tls: true, version });
        const proxies = await ProxyBed.create(bed, "p");
        await proxies.roll("a", { version });
        await bed.up("b");
        await proxies.ask(0, (etcd) => etcd.get("key").string());
        expect(await proxies.registered("b")).toEqual(["p"]);
    });
});
