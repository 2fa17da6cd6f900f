import { createPrivateKey, KeyObject, randomBytes, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { TLS_FILES } from "./config";
import { SERVER_NAME, type KeyPair, type Pki } from "./pki";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const HOUR_MS = 3600_000;
const LIFETIME_MS = 10 * 365 * 24 * HOUR_MS;
const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;

export async function createPki(): Promise<Pki> {
    const [clientCa, peerCa] = await Promise.all([createCa("etcd client CA"), createCa("etcd peer CA")]);
    // Once auth is on, etcd takes the common name as the user, and membership calls need root.
    const [admin, client] = await Promise.all([
        createLeaf(clientCa, "root", [clientAuth]),
        createLeaf(clientCa, "client", [clientAuth]),
    ]);
    return { clientCa, peerCa, admin, client };
}

/** A node's TLS files, by name. Its keys are made here and kept nowhere but on the node. */
export async function createNodeFiles(
    pki: Pki,
    node: { name: string; clientUrl: string; peerUrl: string; clientNames?: string[] },
): Promise<Record<string, string>> {
    const clientNames = [hostOf(node.clientUrl), ...(node.clientNames ?? []), SERVER_NAME];
    const [server, peerServer, peerClient] = await Promise.all([
        // etcd's HTTP gateway dials the client port with the serving certificate.
        createLeaf(pki.clientCa, node.name, [serverAuth, clientAuth], clientNames),
        createLeaf(pki.peerCa, node.name, [serverAuth], [hostOf(node.peerUrl)]),
        // With no names in it, etcd skips its check of the caller's address, which fails behind NAT and lagging DNS.
        createLeaf(pki.peerCa, node.name, [clientAuth]),
    ]);
    return {
        [TLS_FILES.clientCa]: pki.clientCa.cert,
        [TLS_FILES.peerCa]: pki.peerCa.cert,
        [TLS_FILES.server]: server.cert + server.key,
        [TLS_FILES.peerServer]: peerServer.cert + peerServer.key,
        [TLS_FILES.peerClient]: peerClient.cert + peerClient.key,
    };
}

function hostOf(url: string): string {
    return new URL(url).hostname.replace(/^\[|\]$/g, "");
}

function createCa(name: string): Promise<KeyPair> {
    return issue(`${name} ${randomBytes(4).toString("hex")}`, [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    ]);
}

function createLeaf(
    ca: KeyPair,
    name: string,
    usages: x509.ExtendedKeyUsage[],
    hosts: string[] = [],
): Promise<KeyPair> {
    const names = [...new Set(hosts)].map((value): x509.JsonGeneralName => ({
        type: isIP(value) ? "ip" : "dns",
        value,
    }));
    const extensions = [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension(usages),
        ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
    ];
    return issue(name, extensions, ca);
}

/** Self-signed when there is no `ca`. */
async function issue(commonName: string, extensions: x509.Extension[], ca?: KeyPair): Promise<KeyPair> {
    const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
    const subject = new x509.Name([{ CN: [commonName] }]);
    const issuer = ca && new x509.X509Certificate(ca.cert);
    const certificate = await x509.X509CertificateGenerator.create({
        serialNumber: `01${randomBytes(15).toString("hex")}`,
        subject,
        issuer: issuer?.subjectName ?? subject,
        // A node's clock may be behind ours.
        notBefore: new Date(Date.now() - HOUR_MS),
        notAfter: issuer?.notAfter ?? new Date(Date.now() + LIFETIME_MS),
        signingAlgorithm: ALGORITHM,
        publicKey: keys.publicKey,
        signingKey: ca ? await importKey(ca.key) : keys.privateKey,
        extensions: [
            ...extensions,
            await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
            await x509.AuthorityKeyIdentifierExtension.create(issuer?.publicKey ?? keys.publicKey),
        ],
    });
    return {
        cert: `${certificate.toString("pem")}\n`,
        key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString(),
    };
}

function importKey(pem: string): Promise<webcrypto.CryptoKey> {
    const der = createPrivateKey(pem).export({ type: "pkcs8", format: "der" });
    return webcrypto.subtle.importKey("pkcs8", der, ALGORITHM, false, ["sign"]);
}
