// CAs as other people made them, on real etcd.
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { signerOf, trustBundle } from "../../../etcd/pki/pki";
import { followAdvice } from "../../support/advice";
import { handMadeCluster } from "../../support/hand-made";
import { openssl, openSslCa, versionOneRoot } from "../../support/openssl";
import { scratchFolder } from "../../support/system/scratch";
import { OneMember } from "./program";

/** Asks a Go client, with the stack's outputs. */
function expectEtcdctlWorks({ folder, outputs: { identity, members } }: OneMember) {
    const files = { cacert: trustBundle(identity.pki!), ...signerOf(identity.pki!).admin };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    const flags = Object.keys(files).map((name) => `--${name}=${join(folder, name)}`);
    const endpoints = `--endpoints=${members.map(({ clientUrl }) => clientUrl).join()}`;
    expect(String(execFileSync("etcdctl", [...flags, endpoints, "put", "/from-go", "v"]))).toBe("OK\n");
}

test("a cluster whose CA is a version 1 root is adopted", async (context) => {
    const ca = versionOneRoot(scratchFolder(context), "old");
    const old = await handMadeCluster(context, "3.5.36", {}, { size: 1, ca });
    const stack = new OneMember(context);
    await stack.adopt(old);
    await stack.expectHealthy(2);
    expectEtcdctlWorks(stack);
});

test("a cluster is adopted with its intermediate CA alone, in base64, and a warning says that the root is missing", async (context) => {
    const folder = scratchFolder(context);
    const root = openSslCa(folder, "root");
    const { cert, key } = openSslCa(folder, "etcd", { issuer: "root" });
    const old = await handMadeCluster(context, "3.5.36", {}, { size: 1, ca: { cert: cert + root.cert, key } });
    const stack = new OneMember(context);
    const { lines } = await stack.adopt(old, { ca: { cert: btoa(cert), key: btoa(key) } });
    expect(lines.join("\n")).toMatch(/`adopt.ca.cert` lacks ".*CN=root"/);
    expect(stack.outputs.members).toHaveLength(2);
    expectEtcdctlWorks(stack);
});

test("a rotation to a root with a negative serial number is refused, since etcdctl could not read `caCert`", async (context) => {
    const stack = new OneMember(context);
    const root = openSslCa(stack.folder, "root", { flags: ["-set_serial", "-5"] });
    const { cert, key } = openSslCa(stack.folder, "corp", { issuer: "root" });
    await stack.withCas("initial");
    const ask = [
        `--cacert=${join(stack.folder, "root.crt")}`,
        `--endpoints=${stack.outputs.members[0].clientUrl}`,
        "get",
        "k",
    ];
    expect(String(spawnSync("etcdctl", ask).stderr)).toContain("negative serial number");

    await followAdvice("ca-unfit", {
        meet: () => stack.withCas("initial", { name: "corp", cert: cert + root.cert, key }),
        advice: /holds ".*CN=root", which has a negative serial number.*Pass a corrected certificate in its place/,
        follow: () => {
            const corrected = String(openssl(stack.folder, "x509 -in root.crt -signkey root.key -set_serial 5"));
            return stack.withCas("initial", { name: "corp", cert: cert + corrected, key });
        },
        expectHealthy: async () => expectEtcdctlWorks(stack),
    });
});

test("a DER file that was read as text is named", async (context) => {
    const stack = new OneMember(context);
    const { key } = openSslCa(stack.folder, "corp");
    const der = openssl(stack.folder, "x509 -in corp.crt -outform DER");
    await followAdvice("ca-format", {
        meet: () => stack.withCas({ name: "corp", cert: der.toString("utf8"), key }),
        advice: /such as a DER file.*Pass the file in base64/,
        follow: () => stack.withCas({ name: "corp", cert: der.toString("base64"), key }),
        expectHealthy: () => stack.expectHealthy(1, []),
    });
});

test("a name that the CA may not sign for is named", async (context) => {
    const stack = new OneMember(context);
    const permitting = (...names: string[]) => {
        const extensions = [`nameConstraints=critical,${names.map((name) => `permitted;DNS:${name}`).join()}`];
        return { name: "corp", ...openSslCa(stack.folder, "corp", { extensions }) };
    };
    await followAdvice("ca-forbids-name", {
        meet: () => stack.withCas(permitting("localhost")),
        advice: /Pass a CA whose name constraints permit (\S+)\./,
        follow: ([, name]) => stack.withCas(permitting("localhost", name)),
        expectHealthy: () => stack.expectHealthy(1, []),
    });
});

test("a CA is replaced by a rotation, under a new name and phase by phase", async (context) => {
    const stack = new OneMember(context);
    const [first, second] = ["first", "second"].map((name) => openSslCa(stack.folder, name));
    await stack.withCas({ name: "corp", ...first });
    const next = { name: "next", ...second };
    await followAdvice("ca-name-reused", {
        meet: () => stack.withCas({ name: "corp", ...second }),
        advice: /or write that name alone. To use the new one, list it under a new name/,
        follow: () => stack.withCas("corp", next),
        expectHealthy: () => stack.expectHealthy(1, []),
    });
    await followAdvice("ca-phase-skipped", {
        meet: () => stack.withCas(next),
        advice: /each of these in turn: (.*)\./,
        follow: async ([, phases]) => {
            for (const phase of phases.split(", then ")) await stack.withCas(...JSON.parse(phase));
        },
        expectHealthy: () => stack.expectHealthy(1, []),
    });
    expect(trustBundle(stack.outputs.identity.pki!)).toBe(second.cert);
});

test("`tls` cannot change", async (context) => {
    const stack = new OneMember(context, false);
    await stack.up();
    await followAdvice("tls-changed", {
        meet: () => Object.assign(stack, { tls: true }).up(),
        advice: /Set `tls: (\w+)` again/,
        follow: ([, tls]) => Object.assign(stack, { tls: JSON.parse(tls) }).up(),
        expectHealthy: () => stack.expectHealthy(1, []),
    });
});
