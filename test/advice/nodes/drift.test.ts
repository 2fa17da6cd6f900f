import { X509Certificate } from "node:crypto";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Bed } from "../../support/bed";
import { signalIfAlive } from "../../support/system/processes";
import { until } from "../../support/system/waiting";

const fileOn = (bed: Bed, name: string, path: string) => join(bed.optionsOf(name).folder, path);
const configOn = (bed: Bed, name: string) => JSON.parse(readFileSync(fileOn(bed, name, "etcd.json"), "utf8"));

function editConfig(bed: Bed, name: string, change: object, { hasDigest = true } = {}) {
    const config = { ...configOn(bed, name), ...change };
    if (!hasDigest) delete config["pulumi-etcd-cluster"].digest;
    writeFileSync(fileOn(bed, name, "etcd.json"), JSON.stringify(config));
}

async function stepsOf(bed: Bed, names: string) {
    const steps = new Set<string>();
    await bed.up(names, { onStatus: (line) => /^step \d+ of \d+: (?!wait)/.test(line) && steps.add(line) });
    return [...steps].map((line) => line.replace(/^step .*?: /, ""));
}

describe.concurrent("what is on a node", () => {
    test("is put back one member at a time, and a certificate with no restart", async (context) => {
        const bed = await Bed.running(context, "a b c", { tls: true });
        const witness = bed.witness("a b c");
        const trusted = readFileSync(fileOn(bed, "c", "tls/peer-ca.crt"), "utf8");
        editConfig(bed, "b", { "quota-backend-bytes": 1 });
        copyFileSync(fileOn(bed, "c", "tls/client-ca.crt"), fileOn(bed, "c", "tls/peer-ca.crt"));
        copyFileSync(fileOn(bed, "b", "tls/peer-client.pem"), fileOn(bed, "a", "tls/peer-client.pem"));

        expect(await stepsOf(bed, "a b c")).toEqual([
            "renew the certificates of a, which cannot be used: peer-client.pem is another node's",
            "restart b, with the edits to its configuration file undone",
            "restart c, with its CAs put back, since peer-ca.crt was edited",
        ]);
        expect(configOn(bed, "b")["quota-backend-bytes"]).toBe(4 * 2 ** 30);
        expect(readFileSync(fileOn(bed, "c", "tls/peer-ca.crt"), "utf8")).toBe(trusted);
        expect(new X509Certificate(readFileSync(fileOn(bed, "a", "tls/peer-client.pem"))).subject).toBe("CN=a");
        await witness.verify(bed.urls("a b c"));
        expect(await stepsOf(bed, "a b c")).toEqual([]);
    });

    test("is put back before any start, with every member stopped", async (context) => {
        const bed = await Bed.running(context, "a b c", { tls: true });
        await bed.put("kept");
        for (const name of "abc") await bed.kill(name);
        editConfig(bed, "a", { "force-new-cluster": true });
        writeFileSync(fileOn(bed, "b", "etcd.json"), '{"name": "b",');
        rmSync(fileOn(bed, "c", "tls"), { recursive: true });
        await bed.up("a b c");
        await bed.expectHealthy("a b c", ["kept"]);
        expect(bed.membershipChanges()).toEqual([]);
    });

    test("shows an edit even in a file that was stored with no digest, and else no drift", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true, settings: { "snapshot-count": 5000 } });
        editConfig(bed, "a", {}, { hasDigest: false });
        expect(await stepsOf(bed, "a")).toEqual([]);
        editConfig(bed, "a", { "snapshot-count": 7 });
        expect((await stepsOf(bed, "a")).join()).toContain("the edits to its configuration file undone");
        expect(configOn(bed, "a")["snapshot-count"]).toBe(5000);
    });

    test("is not trusted as a voter's data once etcd was pointed at another folder", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const before = (await bed.members("a")).find(({ name }) => name === "b")!.id;
        await bed.kill("b");
        editConfig(bed, "b", { "data-dir": fileOn(bed, "b", "elsewhere") });
        await bed.up("a b c");
        await bed.expectHealthy("a b c");
        expect((await bed.members("a")).map(({ id }) => id)).not.toContain(before);
    });

    test("keeps a setting's text, whatever YAML makes of its characters", async (context) => {
        const text = "a\u0085b\u007fc\u2028d";
        const bed = await Bed.create(context);
        await bed.up("a", { settings: { "distributed-tracing-service-name": text } });
        expect(readFileSync(fileOn(bed, "a", "etcd.json"), "utf8")).toContain(String.raw`"a\u0085b\u007fc\u2028d"`);
        expect(configOn(bed, "a")["distributed-tracing-service-name"]).toBe(text);
    });
});

test("a member that runs and does not answer is restarted, once", async (context) => {
    const bed = await Bed.running(context, "a b c");
    signalIfAlive(bed.pids("c")[0], "SIGSTOP");
    expect(await stepsOf(bed, "a b c")).toEqual(["restart c, which runs and does not answer"]);
    expect(bed.callsOf("stop")).toEqual(["c"]);
    await bed.expectHealthy("a b c");
});

test("an idle cluster's data is compared at a compacted revision too, after a member's restart", async (context) => {
    const bed = await Bed.running(context, "a b c");
    await bed.put("first");
    const { header } = await bed.put("second");
    await bed.ask("a", (etcd) => etcd.kv.compact({ revision: header.revision, physical: true }));
    await bed.driver("c").stop();
    await bed.driver("c").start("3.6.17");
    await until("c serves again", () => bed.members("c").catch(() => false));

    const warnings: string[] = [];
    const { view } = await bed.up("a b c", { onWarning: (line) => warnings.push(line) });
    expect(warnings).toEqual([]);
    expect(view.voters.map(({ hash }) => hash)).toEqual(Array(3).fill(expect.stringMatching(/^\d+$/)));
});
