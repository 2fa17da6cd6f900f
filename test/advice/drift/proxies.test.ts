import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Bed } from "../../support/bed";
import { ProxyBed } from "../../support/proxy-bed";

test("a proxy whose files were edited or lost gets them back, and the other is left alone", async (context) => {
    const bed = await Bed.running(context, "a", { tls: true });
    const proxies = await ProxyBed.create(bed, "p q");
    const goal = { revoked: [{ kind: "certificate" as const, id: "01ab", name: "gone" }] };
    await proxies.roll("a", goal);
    const [p, q] = proxies.nodes.map(({ id }) => join(bed.folder, id));
    const read = (folder: string, file: string) => readFileSync(join(folder, file), "utf8");
    const write = (file: string, text: string) => writeFileSync(join(p, file), text);
    const changes: [() => void, string][] = [
        [() => rmSync(join(p, "tls/upstream.pem")), "upstream.pem is missing"],
        [() => write("tls/server.pem", read(q, "tls/server.pem")), "server.pem is another node's"],
        [() => write("tls/client-ca.crt", read(p, "tls/client-ca.crt").repeat(2)), "client-ca.crt was edited"],
        [() => write("etcd.json", read(p, "etcd.json").replace('"10s"', '"0s"')), "--dial-keepalive-time was edited"],
        [() => write("etcd.json", "{}"), "its configuration file is missing or damaged"],
        [() => rmSync(join(p, "tls/revoked.crl")), "restart the proxy p"],
    ];
    for (const [change, words] of changes) {
        const before = proxies.pids();
        change();
        expect((await proxies.roll("a", goal)).join("\n")).toContain(words);
        expect(proxies.pids().map((pid, index) => pid === before[index])).toEqual([false, true]);
    }
    const pids = proxies.pids();
    await proxies.roll("a", goal);
    expect(proxies.pids()).toEqual(pids);
    await proxies.ask(0, (etcd) => etcd.put("key").value("value"));
});
