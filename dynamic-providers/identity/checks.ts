// Checks of the cluster's identity against the program's other arguments.
import { signerOf, type LeafOptions, serialNumberOf } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import { pathOf } from "./authorities";

/** The package would lock itself out, and only a new CA would let it in again. */
export function refuseOwnSerialNumber({ pki }: Identity, revoke: string[] = []): void {
    if (revoke.length === 0) return;
    const own = pki?.authorities.map(({ admin }) => serialNumberOf(admin)).find((id) => revoke.includes(id));
    if (own)
        throw new Error(
            `\`certificates.revoke\` has ${own}, which is the package's own certificate. Remove it. If that key has leaked, rotate the CA.`,
        );
}

/** A user's CA may have name constraints, and Pki is made before the nodes have names. */
export async function refuseForbiddenNames({ pki }: Identity, nodes: NodeSpec[], leaves: LeafOptions): Promise<void> {
    const authority = pki && signerOf(pki);
    // An outside signer may be down, and what it returns is checked then.
    if (!authority?.isOwn || authority.clientCa.signer) return;
    const [{ serverNamesOf }, { requireFitToSign }] = await Promise.all([
        import("../../etcd/pki/certificates.js"),
        import("../../etcd/pki/own-ca.js"),
    ]);
    const names = new Set([...leaves.serverNames, ...nodes.flatMap((node) => serverNamesOf(node, leaves))]);
    await requireFitToSign(authority.clientCa, [...names], pathOf(authority));
}
