// The certificates that a cluster needs. Their library is slow to load, so import this file only to issue one.
import { TLS_FILES, trustFiles } from "../config/config";
import { withoutBrackets } from "../../base/addresses";
import { DEFAULT_LEAVES, ROOT, SERVER_NAME, signerOf } from "./pki";
import type { Authority, KeyPair, LeafFiles, LeafOptions, Pki } from "./pki";
import { UPSTREAM_CERTIFICATE } from "../config/proxy";
import { createCa, createLeaf, type Leaf } from "./x509";

export interface NamedNode {
    name: string;
    clientUrl: string;
    peerUrl: string;
    clientNames?: string[];
}

export async function createAuthority(name: string, own?: KeyPair, adoptedPeerCa?: KeyPair): Promise<Authority> {
    const [clientCa, peerCa] = await Promise.all([
        own ?? createCa("etcd client CA"),
        adoptedPeerCa ?? createCa("etcd peer CA"),
    ]);
    const { cert, key } = await createClientCertificate(clientCa, ROOT, Infinity);
    return { name, clientCa, peerCa, admin: { cert, key }, isOwn: own && true };
}

export function createClientCertificate(ca: KeyPair, name: string, lifetimeMs: number): Promise<Leaf> {
    return createLeaf(ca, { name, usages: ["clientAuth"], lifetimeMs });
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
    const { clientCa, peerCa } = signerOf(pki);
    const common = { name: node.name, lifetimeMs: options.lifetimeMs };
    const leaves = await Promise.all([
        // etcd's HTTP gateway dials the client port with the serving certificate.
        createLeaf(clientCa, { ...common, usages: ["serverAuth", "clientAuth"], hosts: serverNamesOf(node, options) }),
        createLeaf(peerCa, { ...common, usages: ["serverAuth"], hosts: [hostOf(node.peerUrl)] }),
        // It has no names, so etcd skips its check of the caller's address, which fails behind NAT or stale DNS.
        createLeaf(peerCa, { ...common, usages: ["clientAuth"] }),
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
    const { lifetimeMs } = options;
    const hosts = serverNamesOf(node, options);
    const [server, upstream] = await Promise.all([
        createLeaf(clientCa, { name: node.name, lifetimeMs, usages: ["serverAuth", "clientAuth"], hosts }),
        createClientCertificate(clientCa, "", lifetimeMs),
    ]);
    const files = {
        [TLS_FILES.clientCa]: trustFiles(pki)[TLS_FILES.clientCa] ?? "",
        [TLS_FILES.server]: server.cert + server.key,
        [UPSTREAM_CERTIFICATE]: upstream.cert + upstream.key,
    };
    return { files, validity: server.validity };
}

function hostOf(url: string): string {
    return withoutBrackets(new URL(url).hostname);
}
