import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test, vi } from "vitest";
import { createAuthority, createClientCertificate } from "../../etcd/pki/certificates";
import { readOwnCa, requireFitToSign } from "../../etcd/pki/own-ca";
import { DAY_MS, isDue, SERVER_NAME } from "../../etcd/pki/pki";
import { noticesOf } from "../../reconciler/report/notices";
import { openSslCa } from "../support/openssl";
import { scratchFolder } from "../support/scratch";

test("a CA is read as people keep it", async (context) => {
    const folder = scratchFolder(context);
    const root = openSslCa(folder, "root");
    const own = openSslCa(folder, "own", { kind: "rsa", issuer: "root" });
    const expected = { cert: own.cert + root.cert, key: own.key };
    const keyAs = (options: object) => String(createPrivateKey(own.key).export({ format: "pem", ...options } as never));
    const locked = { cipher: "aes-256-cbc", passphrase: "sesame" };
    const both = (change: (text: string) => string) => ({ cert: change(expected.cert), key: change(own.key) });

    for (const given of [
        expected,
        { cert: root.cert + own.cert, key: keyAs({ type: "pkcs1" }) },
        { ...expected, key: keyAs({ type: "pkcs8", ...locked }), passphrase: "sesame" },
        { ...expected, key: keyAs({ type: "pkcs1", ...locked }).replaceAll("\n", "\r\n"), passphrase: "sesame" },
        { cert: own.key + expected.cert, key: expected.cert + own.key },
        both((text) => `\uFEFFBag Attributes\r\n${text.trim().replaceAll("\n", "\r\n")}`),
        both((text) => text.replaceAll("\n", "\\n")),
        both((text) => text.replace(/^/gm, "    ")),
    ]) {
        expect(readOwnCa(given, "ca")).toEqual(expected);
    }
});

test("a CA that cannot be used is refused with the cure, and its key is never quoted", async (context) => {
    const folder = scratchFolder(context);
    const root = openSslCa(folder, "root");
    const own = openSslCa(folder, "own", { issuer: "root" });
    const locked = createPrivateKey(root.key).export({
        type: "pkcs8",
        format: "pem",
        cipher: "aes-256-cbc",
        passphrase: "x",
    });
    const cases: [{ cert: string; key: string }, RegExp][] = [
        [own, /`ca.cert` lacks ".*CN=root", the issuer of ".*CN=own". Append every issuer/],
        [{ ...root, key: own.key }, /`ca.key` is not the key of any certificate/],
        [{ ...root, cert: "ca.crt" }, /holds no certificate. Give the text of a PEM file, not its path/],
        [{ ...root, key: root.cert }, /holds no private key/],
        [{ ...root, cert: root.cert.replace(/\n.*\n/, "\n") }, /`ca.cert` is damaged/],
        [{ ...root, key: root.key.replace(/\n.*\n/, "\n") }, /`ca.key` is damaged/],
        [{ ...root, key: String(locked) }, /is encrypted. Give the `passphrase`/],
        [openSslCa(folder, "leaf", { isCa: false }), /may not sign certificates/],
    ];
    for (const [given, cure] of cases) {
        expect(() => readOwnCa(given, "ca")).toThrow(cure);
        expect(() => readOwnCa(given, "ca")).not.toThrow(/[\w+/]{40}/);
    }
});

test("a CA whose constraints forbid a name is refused, with that name", async (context) => {
    const folder = scratchFolder(context);
    const constrained = (name: string, extension: string) => openSslCa(folder, name, { extensions: [extension] });
    const narrow = constrained("narrow", "nameConstraints=critical,permitted;DNS:example.com");
    await requireFitToSign(narrow, ["etcd.example.com"], "ca");
    await expect(requireFitToSign(narrow, ["etcd.example.com", "etcd.example.org"], "ca")).rejects.toThrow(
        "`ca` may not sign for the name etcd.example.org",
    );
    await expect(requireFitToSign(narrow, [SERVER_NAME], "ca")).rejects.toThrow(
        "by which the package verifies members",
    );
    await expect(requireFitToSign(constrained("web", "extendedKeyUsage=serverAuth"), [], "ca")).rejects.toThrow(
        "cannot sign for TLS servers and clients",
    );
});

test("a certificate is due in the last third of its life, unless its CA ends with it", async (context) => {
    const ca = openSslCa(scratchFolder(context), "short", { days: 30 });
    const { validity } = await createClientCertificate(ca, "app", 9 * DAY_MS);
    expect((validity.expiresAt - validity.renewAt!) / DAY_MS).toBeCloseTo(3);
    expect([isDue(validity), isDue({ ...validity, renewAt: Date.now() })]).toEqual([false, true]);

    const capped = await createClientCertificate(ca, "app", 90 * DAY_MS);
    expect(capped.validity).toEqual({ expiresAt: Date.parse(new X509Certificate(ca.cert).validTo) });
});

test("a CA that nears its end is reported", async (context) => {
    const pki = {
        authorities: [await createAuthority("short", openSslCa(scratchFolder(context), "short", { days: 30 }))],
    };
    expect(noticesOf({ nodes: [] }, pki)).toEqual([]);
    vi.setSystemTime(Date.now() + 21 * DAY_MS);
    context.onTestFinished(() => void vi.useRealTimers());
    expect(noticesOf({ nodes: [] }, pki)).toEqual([expect.stringMatching(/The CA "short" ends at .*Rotate/)]);
});
