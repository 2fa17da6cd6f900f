// Proxies that cannot start, and one that holds up the members.
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { followAdvice } from "../../support/advice";
import { Bed } from "../../support/bed";
import { ProxyBed } from "../../support/proxy-bed";
import { until } from "../../support/system/waiting";

/** The cluster is healthy, and this one proxy is registered and takes a write. */
async function expectServing(proxies: ProxyBed, member = "a") {
    await proxies.bed.expectHealthy(member);
    expect(await proxies.registered(member)).toEqual([proxies.nodes[0].name]);
    await proxies.ask(0, (etcd) => etcd.put("key").value("v").exec());
}

/** A new node in the proxy's place, as `replace` or other `ports` make one. */
async function moveTo(proxies: ProxyBed, name: string) {
    proxies.nodes[0] = { ...(await proxies.bed.declare(name)), role: "proxy" };
    await proxies.roll("a");
}

describe.concurrent("the advice cures a proxy", () => {
    test("whose address another cluster's proxy has", async (context) => {
        const [bed, other] = await Promise.all([Bed.running(context, "a"), Bed.running(context, "a")]);
        const theirs = await ProxyBed.create(other, "p");
        await theirs.roll("a");
        const ours = await ProxyBed.create(bed, "p");
        ours.nodes[0] = theirs.nodes[0];
        await followAdvice("proxy-unusable", {
            meet: () => ours.roll("a"),
            advice: /other `ports`/,
            follow: () => moveTo(ours, "p"),
            expectHealthy: () => Promise.all([expectServing(ours), expectServing(theirs)]),
        });
    });

    test("whose port is taken, and one whose files cannot be read", async (context) => {
        const bed = await Bed.running(context, "a");
        const proxies = await ProxyBed.create(bed, "p");
        const squatter = createServer((socket) => socket.destroy()).listen(
            bed.optionsOf("p").ports.client,
            "127.0.0.1",
        );
        context.onTestFinished(() => void squatter.close());
        await once(squatter, "listening");
        await followAdvice("proxy-failed", {
            meet: () => proxies.roll("a", {}, { start: "3s" }),
            advice: /address already in use[^]*Fix the cause/,
            follow: () => once(squatter.close(), "close").then(() => proxies.roll("a")),
            expectHealthy: () => expectServing(proxies),
        });

        await proxies.driver(0).erase();
        mkdirSync(join(bed.optionsOf("p").folder, "etcd.json"), { recursive: true });
        await followAdvice("proxy-unusable", {
            meet: () => proxies.roll("a"),
            advice: /add "p" to the Proxy's `replace`/,
            follow: () => moveTo(proxies, "q"),
            expectHealthy: () => expectServing(proxies),
        });
    });

    test("that knows only a member which is to leave", async (context) => {
        const bed = await Bed.running(context, "a");
        const proxies = await ProxyBed.create(bed, "p");
        await proxies.startBare(0, "a", { "endpoints-auto-sync-interval": "0s" });
        await until("it serves", () => proxies.ask(0, (etcd) => etcd.maintenance.status()).catch(() => false));
        await proxies.record("a");
        await followAdvice("gave-up", {
            meet: () => bed.up("b", { timeouts: { start: "3s" } }),
            advice: /PULUMI_ETCD_FORCE_DELETE=(\w+)/,
            follow: ([, name]) => bed.up("b", { forceDeleted: [name] }).then(() => proxies.roll("b")),
            expectHealthy: () => expectServing(proxies, "b"),
        });
    });
});
