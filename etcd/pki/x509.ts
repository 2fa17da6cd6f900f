// Signs one certificate.
import { createPrivateKey, KeyObject, randomBytes, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { cachedOn } from "../../base/cached";
import {
    BACKDATE_MS,
    DAY_MS,
    splitCertificates,
    type KeyPair,
    type KeyType,
    type Validity,
    renewalTimeOf,
} from "./pki";

const ECDSA = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const RSA = { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
const CURVES: Partial<Record<string, [curve: string, hash: string]>> = {
    prime256v1: ["P-256", "SHA-256"],
    secp384r1: ["P-384", "SHA-384"],
    secp521r1: ["P-521", "SHA-512"],
};
const CA_LIFETIME_MS = 3650 * DAY_MS;
/** A CA and the package's own certificate are never renewed, so they must also survive a clock in the wrong time zone. */
const LASTING_BACKDATE_MS = 2 * DAY_MS;

export interface Leaf extends KeyPair {
    validity: Validity;
}

export interface LeafRequest {
    /** Empty for a certificate that names no user. */
    name: string;
    usages: ("serverAuth" | "clientAuth")[];
    hosts?: string[];
    lifetimeMs: number;
    keyType?: KeyType;
}

export async function createCa(name: string, lifetimeMs = CA_LIFETIME_MS, keyType?: KeyType): Promise<KeyPair> {
    const { cert, key } = await issue({ name: `${name} ${randomBytes(4).toString("hex")}`, lifetimeMs, keyType }, [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    ]);
    return { cert, key };
}

/** The result's `cert` includes the intermediate CAs, for clients that trust only the root. */
export async function createLeaf(ca: KeyPair, request: LeafRequest): Promise<Leaf> {
    const leaf = await issue(request, extensionsOf(request), ca);
    return { ...leaf, cert: leaf.cert + (await issuerOf(ca)).intermediates };
}

export function extensionsOf({ usages, hosts = [], keyType }: LeafRequest): x509.Extension[] {
    const names = [...new Set(hosts)].map((value): x509.JsonGeneralName => ({
        type: isIP(value) ? "ip" : "dns",
        value,
    }));
    return [
        new x509.BasicConstraintsExtension(false, undefined, true),
        rsaBitsOf(keyType)
            ? new x509.KeyUsagesExtension(
                  x509.KeyUsageFlags.digitalSignature | x509.KeyUsageFlags.keyEncipherment,
                  true,
              )
            : new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension(usages.map((usage) => x509.ExtendedKeyUsage[usage])),
        ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
    ];
}

const rsaBitsOf = (keyType = ""): number => Number(/^rsa-(\d+)/.exec(keyType)?.[1] ?? 0);

export const algorithmFor = (keyType?: KeyType): typeof RSA | typeof ECDSA => (rsaBitsOf(keyType) ? RSA : ECDSA);

export function createKeys(keyType?: KeyType): Promise<webcrypto.CryptoKeyPair> {
    const modulusLength = rsaBitsOf(keyType);
    const kind = modulusLength ? { ...RSA, modulusLength, publicExponent: Uint8Array.of(1, 0, 1) } : ECDSA;
    return webcrypto.subtle.generateKey(kind, true, ["sign", "verify"]);
}

export const pemOf = (key: webcrypto.CryptoKey): string =>
    KeyObject.from(key).export({ type: "pkcs8", format: "pem" }).toString();

/** Some clients refuse a subject that is empty. */
export const subjectOf = (name: string): x509.Name =>
    new x509.Name([name ? { CN: [{ utf8String: name }] } : { O: ["no etcd user"] }]);

/** Returns DER, the only format that etcd reads from 3.6 on. etcd checks only serial numbers, not who signed the list. */
export async function createRevocationList(ca: KeyPair, serialNumbers: string[]): Promise<Uint8Array> {
    const { name, algorithm, key, chainEnd } = await issuerOf(ca);
    const now = new Date();
    const list = await x509.X509CrlGenerator.create({
        issuer: name,
        thisUpdate: now,
        nextUpdate: new Date(chainEnd),
        // The library writes the bytes as they are, and a first bit that is set would make the number negative.
        entries: serialNumbers.map((hex) => ({ serialNumber: hex.replace(/^[89a-f]/i, "00$&"), revocationDate: now })),
        signingAlgorithm: algorithm,
        signingKey: key,
    });
    return new Uint8Array(list.rawData);
}

/** Undefined for a kind of key that cannot sign here. */
export function algorithmOf(key: KeyObject): { name: string; hash?: string; namedCurve?: string } | undefined {
    if (key.asymmetricKeyType === "rsa") return RSA;
    if (key.asymmetricKeyType === "ed25519") return { name: "Ed25519" };
    const [namedCurve, hash] = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ""] ?? [];
    return namedCurve === undefined ? undefined : { name: "ECDSA", namedCurve, hash };
}

interface Issuer {
    name: x509.Name;
    /** The key id as the CA's certificate states it, since there is more than one way to derive it from a key. */
    keyId?: string;
    chainEnd: number;
    /** Its chain without the root, as PEM. */
    intermediates: string;
    algorithm: NonNullable<ReturnType<typeof algorithmOf>>;
    key: webcrypto.CryptoKey;
}

const ISSUER = Symbol("parsed CA");

/** Parsing a CA takes as long as issuing a certificate. */
const issuerOf = (ca: KeyPair): Promise<Issuer> => cachedOn(ca, ISSUER, () => readIssuer(ca));

async function readIssuer({ cert, key }: KeyPair): Promise<Issuer> {
    const pems = splitCertificates(cert);
    const chain = pems.map((pem) => new x509.X509Certificate(pem));
    const [own] = chain;
    if (!own) throw new Error("The CA has no certificate.");
    const privateKey = createPrivateKey(key);
    const algorithm = algorithmOf(privateKey) ?? ECDSA;
    const der = privateKey.export({ type: "pkcs8", format: "der" });
    return {
        name: own.subjectName,
        keyId: own.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId,
        chainEnd: Math.min(...chain.map(({ notAfter }) => notAfter.getTime())),
        intermediates: pems.slice(0, chain.at(-1)?.subject === chain.at(-1)?.issuer ? -1 : undefined).join(""),
        algorithm,
        key: await webcrypto.subtle.importKey("pkcs8", der, algorithm, false, ["sign"]),
    };
}

/** Self-signed when there is no `ca`. */
async function issue(
    { name, lifetimeMs, keyType }: Omit<LeafRequest, "usages">,
    extensions: x509.Extension[],
    ca?: KeyPair,
): Promise<Leaf> {
    const keys = await createKeys(keyType);
    const subject = subjectOf(name);
    const itself: Omit<Issuer, "intermediates"> = {
        name: subject,
        chainEnd: Infinity,
        algorithm: algorithmFor(keyType),
        key: keys.privateKey,
    };
    const { chainEnd, ...issuer } = ca ? await issuerOf(ca) : itself;

    const now = Date.now();
    const isLasting = ca ? lifetimeMs === Infinity : lifetimeMs === CA_LIFETIME_MS;
    // A certificate's dates are in whole seconds.
    const expiresAt = Math.min(chainEnd, Math.floor((now + lifetimeMs) / 1000) * 1000);
    const certificate = await x509.X509CertificateGenerator.create({
        serialNumber: `01${randomBytes(15).toString("hex")}`,
        subject,
        issuer: issuer.name,
        notBefore: new Date(now - (isLasting ? LASTING_BACKDATE_MS : BACKDATE_MS)),
        notAfter: new Date(expiresAt),
        signingAlgorithm: issuer.algorithm,
        publicKey: keys.publicKey,
        signingKey: issuer.key,
        extensions: [
            ...extensions,
            await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
            ...(issuer.keyId ? [new x509.AuthorityKeyIdentifierExtension(issuer.keyId)] : []),
        ],
    });
    return {
        cert: `${certificate.toString("pem")}\n`,
        key: pemOf(keys.privateKey),
        validity: {
            expiresAt,
            renewAt: expiresAt < chainEnd ? renewalTimeOf(now, expiresAt) : undefined,
        },
    };
}
