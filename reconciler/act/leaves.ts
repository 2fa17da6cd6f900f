// A new node's certificates take longer to make than the calls of its join, so they are made while the engine is busy.
import type { NodeSpec } from "../../drivers/driver";
import { DEFAULT_LEAVES, signerOf, type LeafFiles, type LeafOptions, type Pki } from "../../etcd/pki/pki";

const early = new Map<string, Promise<LeafFiles | undefined>>();

/** They go unused if the cluster turns out to have options of its own. */
export function makeLeavesAhead(pki: Pki, node: NodeSpec): void {
    early.set(
        keyOf(pki, node, DEFAULT_LEAVES),
        make(pki, node, DEFAULT_LEAVES).catch(() => undefined),
    );
}

/** No two calls give the same key. */
export async function takeLeaves(pki: Pki, node: NodeSpec, options = DEFAULT_LEAVES): Promise<LeafFiles> {
    const key = keyOf(pki, node, options);
    const made = early.get(key);
    early.delete(key);
    return (await made) ?? make(pki, node, options);
}

function keyOf(pki: Pki, { name, clientUrl, peerUrl, clientNames }: NodeSpec, options: LeafOptions): string {
    const { clientCa, peerCa } = signerOf(pki);
    const names = [name, clientUrl, peerUrl, clientNames, options.serverNames];
    return JSON.stringify([clientCa.cert, peerCa.cert, names, options.lifetimeMs]);
}

async function make(pki: Pki, node: NodeSpec, options: LeafOptions): Promise<LeafFiles> {
    return (await import("../../etcd/pki/certificates.js")).createLeafFiles(pki, node, options);
}
