// The certificates that a cluster needs. Their library is slow to load, so import this file only to issue one.
import { TLS_FILES, trustFiles } from "../config/config";
import { hostOf } from "../../base/addresses";
import { DEFAULT_LEAVES, ROOT, SERVER_NAME, signerOf } from "./pki";
import type { Authority, Ca, KeyPair, KeyType, LeafFiles, LeafOptions, Pki } from "./pki";
import { UPSTREAM_CERTIFICATE } from "../config/proxy";
import { createCa, createLeaf, type Leaf, type LeafRequest } from "./x509";

export interface NamedNode {
    name: string;
    clientUrl: string;
    peerUrl: string;
    clientNames?: string[];
}

export async function createAuthority(
    name: string,
    own?: Ca,
    adoptedPeerCa?: KeyPair,
    keyType?: KeyType,
): Promise<Authority> {
    const [clientCa, peerCa] = await Promise.all([
        own ?? createCa("etcd client CA", undefined, keyType),
        adoptedPeerCa ?? createCa("etcd peer CA", undefined, keyType),
    ]);
    return { name, clientCa, peerCa, admin: await createAdmin(clientCa, keyType), isOwn: own && true };
}

export async function createAdmin(ca: Ca, keyType?: KeyType): Promise<KeyPair> {
    const { cert, key } = await createClientCertificate(ca, ROOT, Infinity, keyType);
    return { cert, key };
}

export function createClientCertificate(ca: Ca, name: string, lifetimeMs: number, keyType?: KeyType): Promise<Leaf> {
    return leafOf(ca, { name, usages: ["clientAuth"], lifetimeMs, keyType });
}

async function leafOf(ca: Ca, request: LeafRequest): Promise<Leaf> {
    return ca.signer
        ? (await import("./outside-ca.js")).leafFrom(ca.signer, ca.cert, request)
        : createLeaf(ca, request);
}

/** Every name in the certificate of the node's client port. */
export function serverNamesOf(node: NamedNode, { serverNames }: LeafOptions): string[] {
    return [hostOf(node.clientUrl), ...(node.clientNames ?? []), ...serverNames, SERVER_NAME];
}

/** A node's own certificates, by file name. Their keys are made here and kept nowhere but on the node. */
export async function createLeafFiles(
    pki: Pki,
    node: NamedNode,
    options: LeafOptions = DEFAULT_LEAVES,
): Promise<LeafFiles> {
    const { clientCa, peerCa, peerName = node.name } = signerOf(pki);
    const common = { name: node.name, lifetimeMs: options.lifetimeMs, keyType: options.keyType };
    const leaves = await Promise.all([
        // etcd's HTTP gateway dials the client port with the serving certificate.
        leafOf(clientCa, { ...common, usages: ["serverAuth", "clientAuth"], hosts: serverNamesOf(node, options) }),
        createLeaf(peerCa, { ...common, name: peerName, usages: ["serverAuth"], hosts: [hostOf(node.peerUrl)] }),
        // It has no names, so etcd skips its check of the caller's address, which fails behind NAT or stale DNS.
        createLeaf(peerCa, { ...common, name: peerName, usages: ["clientAuth"] }),
    ]);
    const [server, peerServer, peerClient] = leaves;
    // Use the earliest expiry. If that one ends with its CA, renewal cannot extend it, and the others are useless alone.
    const { validity } = leaves.reduce((first, other) =>
        other.validity.expiresAt < first.validity.expiresAt ? other : first,
    );
    return {
        files: {
            [TLS_FILES.server]: server.cert + server.key,
            [TLS_FILES.peerServer]: peerServer.cert + peerServer.key,
            [TLS_FILES.peerClient]: peerClient.cert + peerClient.key,
        },
        validity,
    };
}

/** A proxy's TLS files. It dials itself with its serving certificate, and rejects an upstream one that names a user. */
export async function createProxyFiles(pki: Pki, node: NamedNode, options: LeafOptions): Promise<LeafFiles> {
    const { clientCa } = signerOf(pki);
    const { lifetimeMs, keyType } = options;
    const hosts = serverNamesOf(node, options);
    const [server, upstream] = await Promise.all([
        leafOf(clientCa, { name: node.name, lifetimeMs, keyType, usages: ["serverAuth", "clientAuth"], hosts }),
        createClientCertificate(clientCa, "", lifetimeMs, keyType),
    ]);
    const files = {
        [TLS_FILES.clientCa]: trustFiles(pki)[TLS_FILES.clientCa] ?? "",
        [TLS_FILES.server]: server.cert + server.key,
        [UPSTREAM_CERTIFICATE]: upstream.cert + upstream.key,
    };
    return { files, validity: server.validity };
}
