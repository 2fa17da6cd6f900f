import { createHash, X509Certificate } from "node:crypto";
import type { SecureContextOptions } from "node:tls";

/** A certificate and its private key, as PEM. */
export interface KeyPair {
    cert: string;
    key: string;
}

export interface VaultSigner {
    address: string;
    role: string;
    mount?: string;
    namespace?: string;
    token?: string;
    caCert?: string;
}

export type OutsideSigner = { vault: VaultSigner } | { command: string[] };

/** Either we hold its key, or something else signs for us. */
export type Ca = (KeyPair & { signer?: undefined }) | { cert: string; key?: undefined; signer: OutsideSigner };

export const KEY_TYPES = ["ecdsa-p256", "rsa-2048", "rsa-3072", "rsa-4096"] as const;
export type KeyType = (typeof KEY_TYPES)[number];

/** Everything that a CA rotation replaces. `name` identifies it for the cluster's whole life. */
export interface Authority {
    name: string;
    /** For an intermediate CA, `cert` also holds those of its issuers that the user has passed. */
    clientCa: Ca;
    /** Its certificates all grant a peer's rights, so it signs none for clients, unless an adopted cluster's CA did. */
    peerCa: KeyPair;
    /** The package's own client certificate. It is stored with the CA's key, so it lasts as long as the CA allows. */
    admin: KeyPair;
    /** Whether the user supplied `clientCa`. */
    isOwn?: boolean;
    /** Further CAs whose clients an adopted cluster accepted, as PEM. They go when this authority goes. */
    otherCas?: string;
    /** The one common name that peers accept, if an adopted cluster had such a limit. Every later authority has it too. */
    peerName?: string;
}

/** Every authority is trusted, and the first one signs. */
export interface Pki {
    authorities: Authority[];
}

/** What goes into a member's certificates, besides its own names. */
export interface LeafOptions {
    lifetimeMs: number;
    serverNames: string[];
    /** Undefined for ECDSA, since members store a digest of these options. */
    keyType?: KeyType;
}

/** In milliseconds since 1970. */
export interface Validity {
    /** Undefined if the CA's own expiry is the limit, so that a renewal would gain nothing. */
    renewAt?: number;
    expiresAt: number;
}

/** A node's certificates and keys, by file name. */
export interface LeafFiles {
    files: Record<string, string>;
    validity: Validity;
}

/** In every serving certificate, so that a member can be verified at whatever address a tunnel gives it. */
export const SERVER_NAME = "member.pulumi-etcd-cluster.internal";
/** Once auth is on, etcd takes a certificate's common name as the user, and membership calls need root. */
export const ROOT = "root";
/** The user of the cluster's `clientCert`. */
export const CLIENT_NAME = "client";
export const FIRST_AUTHORITY = "initial";
export const DAY_MS = 86_400_000;
/** A certificate is valid from this long before it is made, since a node's clock may be behind ours. */
export const BACKDATE_MS = 3600_000;
/** A certificate that ends this close to its CA has all the life that it can get. */
export const CHAIN_END_MARGIN_MS = 600_000;
/** Only a run renews certificates, in the last third of their life. So that third must be long enough to include a run. */
export const DEFAULT_LEAVES: LeafOptions = { lifetimeMs: 3 * 365 * DAY_MS, serverNames: [] };

export function signerOf({ authorities: [signer] }: Pki): Authority {
    if (!signer) throw new Error("The cluster has no CA.");
    return signer;
}

/** What a client should trust. */
export function trustBundle({ authorities }: Pki): string {
    return [...new Set(authorities.flatMap(({ clientCa }) => splitCertificates(clientCa.cert)))].join("");
}

/** Node's TLS options to trust these CAs as Go does, even one whose root is not among them. */
export function trusting(ca: string): SecureContextOptions {
    return { ca, allowPartialTrustChain: true };
}

/** Node's TLS options for the package's own calls to a member. */
export function loginOf(pki: Pki): SecureContextOptions {
    const others = pki.authorities.map(({ otherCas = "" }) => otherCas).join("");
    return { ...signerOf(pki).admin, ...trusting(trustBundle(pki) + others) };
}

/** A certificate's subject or issuer, on one line. Node has none for an empty name. */
export const quoted = (name = ""): string => `"${name.replaceAll("\n", ", ")}"`;

export function splitCertificates(pem: string): string[] {
    return pem.match(/-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----/g)?.map((one) => `${one}\n`) ?? [];
}

export function isDue({ renewAt = Infinity }: Validity): boolean {
    return Date.now() >= renewAt;
}

/** Whether a clock that was ahead issued it. `renewAt` leaves a third of its life, which gives us the time of issue. */
export function isFromFuture({ renewAt, expiresAt }: Validity): boolean {
    return renewAt !== undefined && expiresAt - 3 * (expiresAt - renewAt) - BACKDATE_MS > Date.now();
}

/** Identifies an authority by content. Two can share a name, as when an old state is imported during a rotation. */
export function fingerprintOf({ clientCa, peerCa }: Authority): string {
    return createHash("sha256")
        .update(clientCa.cert + peerCa.cert)
        .digest("hex")
        .slice(0, 16);
}

/** The validity of whichever of its certificates expires first, in milliseconds since 1970. */
export function lifeOf({ clientCa, peerCa }: Authority): { from: number; to: number } {
    return lifeOfChain(clientCa.cert + peerCa.cert);
}

export function lifeOfChain(pem: string): { from: number; to: number } {
    return splitCertificates(pem)
        .map((one) => new X509Certificate(one))
        .map(({ validFrom, validTo }) => ({ from: Date.parse(validFrom), to: Date.parse(validTo) }))
        .reduce((first, other) => (other.to < first.to ? other : first));
}

/** An outside signer may cut the life of the package's own certificate short, so that one is renewed in its last third. */
export function isAdminDue({ clientCa, admin }: Authority): boolean {
    if (!clientCa.signer) return false;
    const { validFrom, validTo } = new X509Certificate(admin.cert);
    const [from, to] = [Date.parse(validFrom), Date.parse(validTo)];
    return to <= lifeOfChain(clientCa.cert).to - CHAIN_END_MARGIN_MS && Date.now() > renewalTimeOf(from, to);
}

/** A certificate is renewed in the last third of its life. */
export const renewalTimeOf = (issuedAt: number, expiresAt: number): number =>
    Math.round(expiresAt - (expiresAt - issuedAt) / 3);

export const serialNumberOf = ({ cert }: KeyPair): string => new X509Certificate(cert).serialNumber.toLowerCase();
