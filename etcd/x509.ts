// Signs one certificate.
import { createPrivateKey, KeyObject, randomBytes, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { DAY_MS, splitCertificates, type KeyPair, type Validity } from "./pki";

const OUR_KEYS = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const CURVES: Partial<Record<string, [curve: string, hash: string]>> = {
    prime256v1: ["P-256", "SHA-256"],
    secp384r1: ["P-384", "SHA-384"],
    secp521r1: ["P-521", "SHA-512"],
};
const CA_LIFETIME_MS = 3650 * DAY_MS;
/** A node's clock may be behind ours. */
const BACKDATE_MS = 3600_000;

export interface Leaf extends KeyPair {
    validity: Validity;
}

export interface LeafRequest {
    /** Empty for a certificate that names no user. */
    name: string;
    usages: ("serverAuth" | "clientAuth")[];
    hosts?: string[];
    lifetimeMs: number;
}

export async function createCa(name: string, lifetimeMs = CA_LIFETIME_MS): Promise<KeyPair> {
    const { cert, key } = await issue(`${name} ${randomBytes(4).toString("hex")}`, lifetimeMs, [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    ]);
    return { cert, key };
}

/** Its `cert` goes on with the intermediates, for those who trust only their root. */
export async function createLeaf(ca: KeyPair, { name, usages, hosts = [], lifetimeMs }: LeafRequest): Promise<Leaf> {
    const names = [...new Set(hosts)].map((value): x509.JsonGeneralName => ({
        type: isIP(value) ? "ip" : "dns",
        value,
    }));
    const extensions = [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension(usages.map((usage) => x509.ExtendedKeyUsage[usage])),
        ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
    ];
    const leaf = await issue(name, lifetimeMs, extensions, ca);
    return { ...leaf, cert: leaf.cert + splitCertificates(ca.cert).slice(0, -1).join("") };
}

/** Undefined for a kind of key that cannot sign here. */
export function algorithmOf(key: KeyObject): { name: string; hash?: string; namedCurve?: string } | undefined {
    if (key.asymmetricKeyType === "rsa") return { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
    if (key.asymmetricKeyType === "ed25519") return { name: "Ed25519" };
    const [namedCurve, hash] = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ""] ?? [];
    return namedCurve === undefined ? undefined : { name: "ECDSA", namedCurve, hash };
}

/** Self-signed when there is no `ca`. */
async function issue(name: string, lifetimeMs: number, extensions: x509.Extension[], ca?: KeyPair): Promise<Leaf> {
    const keys = await webcrypto.subtle.generateKey(OUR_KEYS, true, ["sign", "verify"]);
    const subject = new x509.Name([name ? { CN: [{ utf8String: name }] } : { O: ["etcd proxy"] }]);
    const chain = splitCertificates(ca?.cert ?? "").map((pem) => new x509.X509Certificate(pem));
    const [issuer] = chain;
    const issuerKeyId = issuer?.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
    const signingKey = ca ? createPrivateKey(ca.key) : KeyObject.from(keys.privateKey);
    const algorithm = algorithmOf(signingKey) ?? OUR_KEYS;

    const now = Date.now();
    const chainEnd = Math.min(...chain.map(({ notAfter }) => notAfter.getTime()));
    // A certificate counts in whole seconds.
    const expiresAt = Math.min(chainEnd, Math.floor((now + lifetimeMs) / 1000) * 1000);
    const der = signingKey.export({ type: "pkcs8", format: "der" });
    const certificate = await x509.X509CertificateGenerator.create({
        serialNumber: `01${randomBytes(15).toString("hex")}`,
        subject,
        issuer: issuer?.subjectName ?? subject,
        notBefore: new Date(now - BACKDATE_MS),
        notAfter: new Date(expiresAt),
        signingAlgorithm: algorithm,
        publicKey: keys.publicKey,
        signingKey: await webcrypto.subtle.importKey("pkcs8", der, algorithm, false, ["sign"]),
        extensions: [
            ...extensions,
            await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
            // The CA's own spelling of it, since there is more than one way to derive it from a key.
            ...(issuerKeyId ? [new x509.AuthorityKeyIdentifierExtension(issuerKeyId)] : []),
        ],
    });
    return {
        cert: `${certificate.toString("pem")}\n`,
        key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString(),
        validity: {
            expiresAt,
            renewAt: expiresAt < chainEnd ? Math.round(expiresAt - (expiresAt - now) / 3) : undefined,
        },
    };
}
