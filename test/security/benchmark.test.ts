// What docs/security.md claims of a cluster with default settings. The numbers are the CIS Kubernetes benchmark's.
import { X509Certificate } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { get as getPlainly } from "node:http";
import { get, type RequestOptions } from "node:https";
import { join } from "node:path";
import type { TLSSocket } from "node:tls";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parseArguments } from "../../spec/arguments";
import { servedCertificate } from "../support/clients/client";
import { openSslCa } from "../support/openssl";
import { ROOT, Stack, type Outputs } from "../support/stack";

const cleanUps: ((context: never) => unknown)[] = [];
let stack: Stack, outputs: Outputs, folder: string;
let ports: Record<"client" | "peer", { url: string; login: RequestOptions }>;

beforeAll(async () => {
    stack = await Stack.create({ onTestFinished: (handler) => void cleanUps.unshift(handler) });
    outputs = await stack.declare("size: 1, backup: false").up();
    const [member] = outputs.members;
    folder = stack.folderOf(member);
    const [ca, pem] = ["peer-ca.crt", "peer-client.pem"].map((name) => readFileSync(join(folder, "tls", name), "utf8"));
    ports = {
        client: {
            url: member.clientUrl,
            login: { ca: outputs.caCert, cert: outputs.clientCert, key: outputs.clientKey },
        },
        peer: { url: member.peerUrl, login: { ca, cert: pem, key: pem } },
    };
});
afterAll(async () => {
    for (const cleanUp of cleanUps) await cleanUp(undefined as never);
});

/** The suite of an answered request, or the error's code. */
function request(port: keyof typeof ports, changes: RequestOptions = {}) {
    const { url, login } = ports[port];
    return new Promise<string | undefined>((resolve) => {
        get(`${url}/version`, { ...login, ...changes, agent: false }, (response) => {
            resolve(
                response.statusCode === 200
                    ? `served with ${(response.socket as TLSSocket).getCipher().standardName}`
                    : "failed",
            );
            response.resume();
        }).on("error", ({ code, message }: NodeJS.ErrnoException) => resolve(`${code} ${message}`));
    });
}

const isPlain = (port: keyof typeof ports) =>
    new Promise((resolve) => {
        const url = `${ports[port].url.replace("https", "http")}/version`;
        getPlainly(url, { agent: false }, (response) => resolve(response.resume().statusCode === 200)).on("error", () =>
            resolve(false),
        );
    });

test("1.1.7 and 1.1.11: other users can read neither the configuration nor the data", () => {
    expect(["etcd.json", "data"].map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600, 0o700]);
});

test.for([
    ["2.1", "client"],
    ["2.4", "peer"],
] as const)("%s: the %s port serves only TLS", async ([, port]) => {
    expect([await request(port), await isPlain(port)]).toEqual([expect.stringMatching(/^served/), false]);
});

test.for([
    ["2.2", "client"],
    ["2.5", "peer"],
] as const)("%s: the %s port demands a certificate", async ([, port]) => {
    expect(await request(port, { cert: undefined, key: undefined })).toMatch(/certificate.required/i);
});

test.for([
    ["2.3", "auto-tls"],
    ["2.6", "peer-auto-tls"],
])("%s: %s cannot be set", ([, name]) => {
    expect(() => parseArguments({ settings: { [name]: true } })).toThrow(name);
    expect(readFileSync(join(folder, "etcd.json"), "utf8")).not.toContain("auto-tls");
});

test("2.7: each port takes only its own CA", async () => {
    openSslCa(stack.folder, "kubernetes");
    const stranger = openSslCa(stack.folder, "stranger", { issuer: "kubernetes", isCa: false });
    const of = ({ cert, key }: RequestOptions) => ({ cert, key });
    for (const [port, login] of [
        ["client", stranger],
        ["peer", stranger],
        ["client", ports.peer.login],
        ["peer", ports.client.login],
    ] as const)
        expect(await request(port, of(login))).toMatch(/unknown.ca/i);
});

test("the manual lists exactly the items that have a test", () => {
    const listed = readFileSync(join(ROOT, "docs/security.md"), "utf8").match(/(?<=^\| )\d\.[\d.]+/gm);
    const tested = readFileSync(import.meta.filename, "utf8").match(/(?<="|and )\d\.[\d.]+(?=[":]| and)/g);
    expect(listed?.sort()).toEqual(tested?.sort());
});

test.for(["client", "peer"] as const)("the %s port refuses old versions of TLS and weak suites", async (port) => {
    const with12 = (ciphers: string) => request(port, { maxVersion: "TLSv1.2", ciphers });
    expect(await request(port, { minVersion: "TLSv1", maxVersion: "TLSv1.1", ciphers: "ALL@SECLEVEL=0" })).toMatch(
        /alert protocol version/,
    );
    expect(await with12("ALL:!AESGCM:!CHACHA20@SECLEVEL=0")).toMatch(/alert handshake failure/);
    expect(await with12("ECDHE+AESGCM")).toMatch(/^served with TLS_ECDHE_ECDSA/);
});

test("a live cluster moves to RSA keys with no restart, and a new CA has one too", async () => {
    const pids = stack.pids();
    const declare = (authorities: string[]) =>
        stack.declare(`size: 1, backup: false, certificates: ${JSON.stringify({ keyType: "rsa-2048", authorities })}`);
    const changed = await declare(["initial"]).up();
    expect(stack.pids()).toEqual(pids);
    const kindOf = ({ publicKey }: X509Certificate) => [
        publicKey.asymmetricKeyType,
        publicKey.asymmetricKeyDetails?.modulusLength,
    ];
    expect(kindOf(await servedCertificate(changed.clientUrls[0], changed))).toEqual(["rsa", 2048]);
    expect(kindOf(new X509Certificate(changed.clientCert))).toEqual(["rsa", 2048]);
    expect(await request("client", { maxVersion: "TLSv1.2" })).toMatch(/^served with TLS_ECDHE_RSA/);
    await stack.ok("preview", "--expect-no-changes");

    const { caCert } = await declare(["initial", "next"]).up();
    expect(kindOf(new X509Certificate(caCert.slice(changed.caCert.length)))).toEqual(["rsa", 2048]);
});
