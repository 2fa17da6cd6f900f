// Making a new node's certificates takes longer than its join, so they are made ahead, while the front end is busy.
import { DEFAULT_LEAVES, signerOf, type LeafFiles, type LeafOptions, type Pki } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";
import type { Spec } from "../../spec/spec";

export class Leaves {
    private readonly early = new Map<string, Promise<LeafFiles | undefined>>();

    /** If the spec turns out to have other options, these certificates go unused. */
    makeAhead(pki: Pki, node: NodeSpec, options = DEFAULT_LEAVES): void {
        // An outside signer keeps a record of each certificate, so it is asked only for those that are needed.
        if (signerOf(pki).clientCa.signer) return;
        const made = make(pki, node, options).catch(() => undefined);
        this.early.set(keyOf(pki, node, options), made);
    }

    /** Makes the certificates now, for the next `take`. */
    async hold(pki: Pki, node: NodeSpec, options: LeafOptions): Promise<void> {
        this.early.set(keyOf(pki, node, options), Promise.resolve(await this.take(pki, node, options)));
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
    return JSON.stringify([clientCa.cert, peerCa.cert, names, options.lifetimeMs, options.keyType]);
}

async function make(pki: Pki, node: NodeSpec, options: LeafOptions): Promise<LeafFiles> {
    return (await import("../../etcd/pki/certificates.js")).createLeafFiles(pki, node, options);
}

/** Why the outside signer gives no certificate. Undefined if it does, or if the package signs. */
export async function trySigner({ identity: { pki }, leaves }: Spec): Promise<string | undefined> {
    const ca = pki && signerOf(pki).clientCa;
    return ca?.signer && (await import("../../etcd/pki/outside-ca.js")).faultOfSigner(ca, leaves.keyType);
}
