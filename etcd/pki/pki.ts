import { createHash, X509Certificate } from "node:crypto";

/** A certificate and its private key, as PEM. */
export interface KeyPair {
    cert: string;
    key: string;
}

/** All that a rotation replaces. Its name stands for it for the cluster's whole life. */
export interface Authority {
    name: string;
    /** An intermediate's `cert` goes on with its issuers, up to the root. */
    clientCa: KeyPair;
    /** Any certificate from this CA is a peer, so it signs no client's, unless an adopted cluster's did. */
    peerCa: KeyPair;
    /** The package's own client certificate. It is kept with the CA's key, so it lasts as long. */
    admin: KeyPair;
    /** `clientCa` is the user's. */
    isOwn?: boolean;
}

/** All are trusted, and the first signs. */
export interface Pki {
    authorities: Authority[];
}

/** What goes into a member's certificates, besides its own names. */
export interface LeafOptions {
    lifetimeMs: number;
    serverNames: string[];
}

/** In milliseconds since 1970. */
export interface Validity {
    /** Undefined where a new one would end no later, because its CA does. */
    renewAt?: number;
    expiresAt: number;
}

/** By their names in a node's folder. */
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
/** Nothing renews between runs, so the last third must be long enough to hold one. */
export const DEFAULT_LEAVES: LeafOptions = { lifetimeMs: 3 * 365 * DAY_MS, serverNames: [] };

export function signerOf({ authorities: [signer] }: Pki): Authority {
    if (!signer) throw new Error("The cluster has no CA.");
    return signer;
}

/** What a client should trust. */
export function trustBundle({ authorities }: Pki): string {
    return [...new Set(authorities.flatMap(({ clientCa }) => splitCertificates(clientCa.cert)))].join("");
}

export function splitCertificates(pem: string): string[] {
    return pem.match(/-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----/g)?.map((one) => `${one}\n`) ?? [];
}

export function isDue({ renewAt = Infinity }: Validity): boolean {
    return Date.now() >= renewAt;
}

/** It was issued by a clock that was ahead. The time of issue follows from `renewAt`, which leaves a third of its life. */
export function isFromFuture({ renewAt, expiresAt }: Validity): boolean {
    return renewAt !== undefined && expiresAt - 3 * (expiresAt - renewAt) - BACKDATE_MS > Date.now();
}

/** Two CAs can have had one name, as when an old state is imported in the middle of a rotation. */
export function fingerprintOf({ clientCa, peerCa }: Authority): string {
    return createHash("sha256")
        .update(clientCa.cert + peerCa.cert)
        .digest("hex")
        .slice(0, 16);
}

/** Of whichever of its certificates ends first, in milliseconds since 1970. */
export function lifeOf({ clientCa, peerCa }: Authority): { from: number; to: number } {
    return splitCertificates(clientCa.cert + peerCa.cert)
        .map((pem) => new X509Certificate(pem))
        .map(({ validFrom, validTo }) => ({ from: Date.parse(validFrom), to: Date.parse(validTo) }))
        .reduce((first, other) => (other.to < first.to ? other : first));
}
