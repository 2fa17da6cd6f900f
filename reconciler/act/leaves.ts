// Making a new node's certificates takes longer than its join, so they are made ahead, while the front end is busy.
import { DEFAULT_LEAVES, signerOf, type LeafFiles, type LeafOptions, type Pki } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";

export class Leaves {
    private readonly early = new Map<string, Promise<LeafFiles | undefined>>();

    /** Assumes the default options. If the spec turns out to have others, these certificates go unused. */
    makeAhead(pki: Pki, node: NodeSpec): void {
        const made = make(pki, node, DEFAULT_LEAVES).catch(() => undefined);
        this.early.set(keyOf(pki, node, DEFAULT_LEAVES), made);
    }

    /** Certificates that were made ahead are used once, so no two calls return the same private key. */
    async take(pki: Pki, node: NodeSpec, options = DEFAULT_LEAVES): Promise<LeafFiles> {
        const key = keyOf(pki, node, options);
        const made = this.early.get(key);
        this.early.delete(key);
        return (await made) ?? make(pki, node, options);
    }
}

function keyOf(pki: Pki, { name, clientUrl, peerUrl, clientNames }: NodeSpec, options: LeafOptions): string {
    const { clientCa, peerCa } = signerOf(pki);
    const names = [name, clientUrl, peerUrl, clientNames, options.serverNames];
    return JSON.stringify([clientCa.cert, peerCa.cert, names, options.lifetimeMs]);
}

async function make(pki: Pki, node: NodeSpec, options: LeafOptions): Promise<LeafFiles> {
    return (await import("../../etcd/pki/certificates.js")).createLeafFiles(pki, node, options);
}
