// Chains are judged as Go judges them. test/advice/adoption/cas.test.ts has some of these on real etcd.
import { expect, test, vi, type TestContext } from "vitest";
import { pki } from "../../dynamic-providers/identity/pki";
import { createAuthority } from "../../etcd/pki/certificates";
import { readOwnCa, requireFitToSign } from "../../etcd/pki/own-ca";
import { DAY_MS } from "../../etcd/pki/pki";
import { EngineRun } from "../hooks/harness";
import { openssl, openSslCa, versionOneRoot } from "../support/openssl";
import { scratchFolder } from "../support/system/scratch";

function inTwoDays({ onTestFinished }: TestContext) {
    vi.setSystemTime(Date.now() + 2 * DAY_MS);
    onTestFinished(() => void vi.useRealTimers());
}

function read(cert: string, key: string) {
    const warnings: string[] = [];
    return { chain: readOwnCa({ cert, key }, "ca", (line) => warnings.push(line)).cert, warning: warnings.join() };
}

test("a version 1 root may sign, alone or above an intermediate", async (context) => {
    const folder = scratchFolder(context);
    const root = versionOneRoot(folder, "root");
    expect(String(openssl(folder, "x509 -in root.crt -noout -text"))).toContain("Version: 1");
    const own = openSslCa(folder, "own", { issuer: "root" });
    for (const ca of [root, { cert: own.cert + root.cert, key: own.key }]) {
        expect(readOwnCa(ca, "ca")).toEqual(ca);
        await requireFitToSign(ca, ["localhost"], "ca");
    }
});

test("of several paths, the one that is valid and reaches a root is taken, in any order", (context) => {
    const folder = scratchFolder(context);
    const root = openSslCa(folder, "root");
    const own = openSslCa(folder, "own", { issuer: "root" });
    const retired = openSslCa(folder, "retired", { days: 1 });
    const again = (flags: string) => String(openssl(folder, `x509 -in root.crt ${flags}`));
    const others = {
        expired: again("-signkey root.key -days 1"),
        crossSigned: again("-CA retired.crt -CAkey retired.key -set_serial 7 -days 90") + retired.cert,
        renamed: again("-signkey root.key -subj /CN=renamed -days 90"),
        negative: again("-signkey root.key -set_serial -1 -days 90"),
    };
    inTwoDays(context);
    for (const [name, other] of Object.entries(others)) {
        for (const cert of [other + own.cert + root.cert, root.cert + own.cert + other])
            expect(read(cert, own.key), name).toEqual({ chain: own.cert + root.cert, warning: "" });
    }
});

test("a chain ends, with a warning, below an issuer that is missing or that Go would not use", async (context) => {
    const folder = scratchFolder(context);
    const under = (name: string, ofRoot: object, ofOwn = {}) => {
        const root = openSslCa(folder, name, ofRoot);
        return { root: root.cert, own: openSslCa(folder, "own", { issuer: name, ...ofOwn }) };
    };
    const cases = {
        'lacks ".*CN=missing"': { ...under("missing", {}), root: "" },
        "has signed with SHA-1": under("weak", {}, { flags: ["-sha1"] }),
        "has the critical extension 1.2.3.4": under("odd", { extensions: ["1.2.3.4=critical,ASN1:NULL"] }),
        "expired at": under("brief", { days: 1 }),
    };
    inTwoDays(context);
    for (const [why, { root, own }] of Object.entries(cases))
        expect(read(own.cert + root, own.key)).toEqual({ chain: own.cert, warning: expect.stringMatching(why) });
    vi.useRealTimers();
    await requireFitToSign(cases["expired at"].own, ["localhost"], "ca");
});

test.for<[string, Parameters<typeof openSslCa>[2]]>([
    ["has a negative serial number", { flags: ["-set_serial", "-1"] }],
    ["spells out its curve's parameters", { flags: ["-pkeyopt", "ec_param_enc:explicit"] }],
    ["has a key on the curve secp256k1", { flags: ["-pkeyopt", "ec_paramgen_curve:secp256k1"] }],
    [
        "marks the extension 1.3.6.1.5.5.7.1.1 as critical",
        { extensions: ["authorityInfoAccess=critical,OCSP;URI:http://ca.invalid"] },
    ],
])("a root that %s is refused by name, and ignored where it signs nothing of ours", ([why, options], context) => {
    const folder = scratchFolder(context);
    const root = openSslCa(folder, "root", options);
    const own = openSslCa(folder, "own", { issuer: "root" });
    expect(() => read(own.cert + root.cert, own.key)).toThrow(`CN=root", which ${why}`);
    const other = openSslCa(folder, "other");
    expect(read(root.cert + other.cert, other.key).chain).toBe(other.cert);
});

test("a CA that OpenSSL accepts and Go does not is refused", (context) => {
    // Critical name constraints that permit the directory name CN=a, as Active Directory writes them.
    const extensions = ["2.5.29.30=critical,DER:3014a0123010a40e300c310a300806035504030c0161"];
    const { cert, key } = openSslCa(scratchFolder(context), "directory", { extensions });
    expect(() => read(cert, key)).toThrow("has the critical extension 2.5.29.30");
});

test("a stored CA stays, though it would now be refused or get another chain", async (context) => {
    const folder = scratchFolder(context);
    const root = openSslCa(folder, "root", { flags: ["-set_serial", "-1"] });
    const own = openSslCa(folder, "own", { issuer: "root" });
    const stored = { cert: own.cert + root.cert, key: own.key };
    const identity = { token: "t", signingKey: "k", pki: { authorities: [await createAuthority("corp", stored)] } };
    const diff = async (cert: string) => {
        const { run, lines } = new EngineRun();
        const news = { tls: true, authorities: [{ name: "corp", cert, key: own.key }] };
        return [await pki.diff("t", { tls: true, identity, retired: [] }, news, run), lines];
    };
    expect(await diff(stored.cert)).toEqual([{ changes: false }, []]);
    const corrected = String(openssl(folder, "x509 -in root.crt -signkey root.key -set_serial 1"));
    expect(await diff(stored.cert + corrected)).toEqual([
        { changes: false },
        [expect.stringContaining("holds a new chain")],
    ]);
});
