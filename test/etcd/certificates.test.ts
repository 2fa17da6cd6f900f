import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { refuseSkippedPhase } from "../../dynamic-providers/identity/rotation";
import { createAuthority, createClientCertificate } from "../../etcd/pki/certificates";
import { readOwnCa } from "../../etcd/pki/own-ca";
import { DEFAULT_LEAVES, lifeOf, type Authority } from "../../etcd/pki/pki";
import { createCa } from "../../etcd/pki/x509";
import { noticesOf } from "../../reconciler/report/notices";
import { followAdvice } from "../support/advice";
import { Bed, is } from "../support/bed";
import { isServed, refusalOf } from "../support/checks/refusal";
import { servedCertificate } from "../support/clients/client";
import { openSslCa } from "../support/openssl";
import { until } from "../support/system/waiting";
import { Witness } from "../support/clients/witness";

describe.concurrent("a member's certificates", () => {
    test("are renewed with a warning before they expire, and again after, with no restart", async (context) => {
        const bed = await Bed.running(context, "a b c", { tls: true });
        const pids = bed.pids();
        const served = () => servedCertificate(bed.spec("a").clientUrl, bed.credentials);
        const notices = async () => noticesOf((await bed.survey("a b c")).observed, bed.identity.pki).join("\n");
        const untilAllHave = (notice: RegExp) =>
            until(`all have ${notice}`, async () => (await notices()).match(notice)?.length === 3, 60_000, 500);
        expect(await notices()).toBe("");

        bed.defaults.leaves = { lifetimeMs: 20_000, serverNames: ["etcd.example.com", "10.0.0.9"] };
        await bed.up("a b c");
        const first = await served();
        expect(first.subjectAltName).toMatch(/DNS:etcd.example.com, IP Address:10.0.0.9/);

        await untilAllHave(/certificates of \w expired? at/g);
        await bed.up("a b c");
        expect(Date.parse((await served()).validTo)).toBeGreaterThan(Date.parse(first.validTo));

        await untilAllHave(/expired at/g);
        await until("clients refuse them", () => refusalOf(bed.spec("a").clientUrl, bed.credentials));
        await bed.up("a b c", { leaves: DEFAULT_LEAVES });
        await bed.expectVoters("a b c");
        expect(bed.pids()).toEqual(pids);
    });

    test("work between peers that have only DNS names, or that call from another address than their own", async (context) => {
        const bed = await Bed.create(context, { tls: true });
        const named = await bed.declare("a");
        named.peerUrl = named.peerUrl.replace("127.0.0.1", "localhost");
        // Linux dials any loopback address from 127.0.0.1.
        await bed.declare("b", { host: "127.0.0.7" });
        await bed.up("a b c");
        await bed.expectVoters("a b c");
        const pem = readFileSync(`${bed.driver("a").layout.tlsDir}/peer-server.pem`);
        expect(new X509Certificate(pem).subjectAltName).toBe("DNS:localhost");
    });
});

describe.concurrent("a CA", () => {
    test("that has expired is named, and a new one takes its place in one run", async (context) => {
        const bed = await Bed.create(context, { tls: true });
        bed.identity.pki = { authorities: [await createAuthority("brief", await createCa("brief", 30_000))] };
        await bed.up("a b");
        await bed.ask("a", (etcd) => etcd.put("k").value("v").exec());
        await until("it has expired", () => lifeOf(bed.identity.pki!.authorities[0]).to < Date.now());
        await followAdvice("lapsed-authority", {
            meet: () => bed.up("a b"),
            advice: /The CA "brief" expired at .* one new name/,
            async follow() {
                refuseSkippedPhase(bed.identity, ["next"]);
                bed.identity.pki = { authorities: [await createAuthority("next")] };
                await bed.up("a b");
            },
            expectHealthy: () => bed.expectHealthy("a b", ["k"]),
        });
    });

    test("is rotated under load, with each phase interrupted, and the old one is then refused", async (context) => {
        const bed = await Bed.running(context, "a b c", { tls: true });
        const [old] = bed.identity.pki!.authorities;
        const next = await createAuthority("next");
        const login = ({ admin }: Authority) => ({
            caCert: old.clientCa.cert + next.clientCa.cert,
            clientCert: admin.cert,
            clientKey: admin.key,
        });
        const accepts = (authority: Authority) =>
            Promise.all(bed.urls("a b c").map((url) => isServed(url, login(authority))));
        const phase = async (authorities: Authority[], method: string) => {
            bed.identity.pki = { authorities };
            await bed.upUntil("a b c", is(method));
            await bed.up("a b c");
        };

        const early = new Witness(context, bed.urls("a b c"), login(old));
        bed.identity.pki = { authorities: [next, old] };
        await followAdvice("untrusted-signer", {
            meet: () => bed.up("a b c"),
            advice: /Put "initial" first and "next" after it/,
            follow: () => phase([old, next], "stop"),
            expectHealthy: () => bed.expectVoters("a b c"),
        });
        expect([await accepts(old), await accepts(next)].flat()).toEqual(Array(6).fill(true));

        const late = new Witness(context, bed.urls("a b c"), login(next));
        const pids = bed.pids();
        await phase([next, old], "writeTicket");
        expect(bed.pids()).toEqual(pids);
        await early.verify(bed.urls("a b c"));

        await phase([next], "start");
        await late.verify(bed.urls("a b c"));
        expect(await accepts(old)).toEqual([false, false, false]);

        // Every connection between peers is made again.
        for (const name of "abc") await bed.kill(name);
        await bed.up("a b c");
        await bed.expectVoters("a b c");
    });

    test.for(["rsa", "ec", "ed25519"] as const)(
        "of the user's, an %s intermediate, admits its own clients and not its siblings'",
        async (kind, context) => {
            const bed = await Bed.create(context, { tls: true });
            const root = openSslCa(bed.folder, "root");
            const [own, sibling] = ["own", "sibling"].map((name) => {
                const { cert, key } = openSslCa(bed.folder, name, { kind, issuer: "root" });
                return readOwnCa({ cert: root.cert + cert, key }, name);
            });
            bed.identity.pki = { authorities: [await createAuthority("own", own)] };
            await bed.up("a b");

            const refusalFor = async (ca: typeof own) => {
                const { cert, key } = await createClientCertificate(ca, "app", 3600_000);
                return refusalOf(bed.spec("b").clientUrl, { caCert: root.cert, clientCert: cert, clientKey: key });
            };
            expect(await refusalFor(own)).toBeUndefined();
            expect(await refusalFor(sibling)).toMatch(/ALERT_UNKNOWN_CA/);
            expect(noticesOf({ nodes: [] }, bed.identity.pki)).toEqual([]);
        },
    );
});
