import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test, vi } from "vitest";
import { createAuthority, createClientCertificate } from "../../etcd/pki/certificates";
import { readOwnCa, requireFitToSign, type OwnCa } from "../../etcd/pki/own-ca";
import { DAY_MS, isDue, SERVER_NAME } from "../../etcd/pki/pki";
import { noticesOf } from "../../reconciler/report/notices";
import { openssl, openSslCa } from "../support/openssl";
import { scratchFolder } from "../support/system/scratch";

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
        both((text) => text.replaceAll("\n", " ")),
    ]) {
        expect(readOwnCa(given, "ca")).toEqual(expected);
    }
});

test("a CA is read from base64, DER in base64, PKCS#7 and TRUSTED CERTIFICATE", (context) => {
    const folder = scratchFolder(context);
    const root = openSslCa(folder, "root");
    const own = openSslCa(folder, "own", { kind: "rsa", issuer: "root" });
    const text = (command: string) => String(openssl(folder, command));
    const der = (command: string) => openssl(folder, `${command} -outform DER`).toString("base64");
    const bundle = "crl2pkcs7 -nocrl -certfile root.crt -certfile own.crt";
    const trusted = (name: string) => text(`x509 -in ${name}.crt -addtrust serverAuth -setalias ${name}`);

    const expected = { cert: own.cert + root.cert, key: own.key };
    for (const cert of [
        btoa(expected.cert),
        btoa(expected.cert).replace(/.{76}/g, "$&\r\n"),
        text(bundle),
        text(bundle).replaceAll("PKCS7", "CERTIFICATE"),
        der(bundle),
        trusted("own") + trusted("root"),
    ]) {
        expect(readOwnCa({ cert, key: btoa(own.key) }, "ca")).toEqual(expected);
    }
    for (const key of [der("rsa -in own.key -traditional"), der("pkcs8 -topk8 -in own.key -passout pass:sesame")])
        expect(readOwnCa({ ...expected, key, passphrase: "sesame" }, "ca")).toEqual(expected);
    for (const key of [der("ec -in root.key"), der("pkcs8 -topk8 -in root.key -nocrypt")])
        expect(readOwnCa({ cert: der("x509 -in root.crt"), key }, "ca")).toEqual(root);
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
    const made = (command: string, encoding: BufferEncoding) => openssl(folder, command).toString(encoding);
    const cases: [OwnCa, RegExp][] = [
        [{ ...root, key: own.key }, /`ca.key` is not the key of any certificate/],
        [{ ...root, cert: "ca.crt" }, /holds no certificate. Pass the text of a PEM file, not its path/],
        [{ ...root, key: root.cert }, /holds no private key/],
        [{ ...root, cert: root.cert.replace(/\n.*\n/, "\n") }, /`ca.cert` is damaged/],
        [{ ...root, key: root.key.replace(/\n.*\n/, "\n") }, /`ca.key` is damaged/],
        [{ ...root, key: String(locked) }, /is encrypted, and has no `passphrase`. Pass the/],
        [{ ...root, key: String(locked), passphrase: "y" }, /its `passphrase` does not open it/],
        [{ ...root, cert: root.cert.slice(0, 200) }, /`ca.cert` is damaged/],
        [
            { ...root, cert: made("crl2pkcs7 -nocrl -certfile root.crt", "utf8").replace(/.*\n(?=-----END)/, "") },
            /is a PKCS#7 bundle that is damaged/,
        ],
        [{ ...root, cert: "" }, /`ca.cert` is empty/],
        [{ ...root, cert: made("x509 -in root.crt -outform DER", "utf8") }, /such as a DER file.*in base64/],
        [{ ...root, key: made("pkey -in root.key -outform DER", "latin1") }, /such as a DER file.*in base64/],
        [
            { ...root, cert: made("pkcs12 -export -in root.crt -inkey root.key -passout pass:", "base64") },
            /is a PKCS#12 file/,
        ],
        [
            { ...root, cert: made("x509 -x509toreq -in root.crt -signkey root.key", "utf8") },
            /of the type certificate request/,
        ],
        [{ ...root, cert: Buffer.from(root.cert, "utf16le").toString() }, /is UTF-16/],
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
