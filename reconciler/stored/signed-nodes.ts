// A node's description names a driver to load and files to delete. It is read back from etcd and from other nodes,
// which others can write to, so it counts only with our signature.
import { createHmac } from "node:crypto";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";

export interface SignedNode {
    /** A NodeSpec as JSON. */
    node: string;
    signature: string;
}

function signatureOf(text: string, { signingKey }: Identity): string {
    return createHmac("sha256", signingKey).update(text).digest("base64");
}

export function sign(spec: NodeSpec, identity: Identity): SignedNode {
    const node = JSON.stringify(spec);
    return { node, signature: signatureOf(node, identity) };
}

export function verify(signed: unknown, identity: Identity): NodeSpec | undefined {
    const { node, signature } = (signed ?? {}) as Partial<SignedNode>;
    return typeof node === "string" && signature === signatureOf(node, identity)
        ? (JSON.parse(node) as NodeSpec)
        : undefined;
}
