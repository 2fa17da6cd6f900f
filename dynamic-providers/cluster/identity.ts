// Checks of the cluster's identity that Pki cannot make, so Member and Membership make them.
import { signerOf, type LeafOptions } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import { known, type Previewed } from "../../spec/unknown";
import { pathOf } from "./pki";

/**
 * The cluster keeps its token, and the CA that each name stood for at the last run: they are all that the members
 * accept. Pki has others if it was replaced in a run with no preview, or if a CA was dropped and that was taken back.
 */
export function keepIdentity<Inputs extends { identity: Identity }>(
    { identity: kept }: Partial<Inputs>,
    news: Previewed<Inputs>,
): Previewed<Inputs> {
    const given = known<Identity>(news.identity);
    if (!kept || !given) return news;
    const authorities = given.pki?.authorities.map((authority) => {
        const earlier = kept.pki?.authorities.find(({ name }) => name === authority.name);
        const isUsersChoice = authority.isOwn && authority.clientCa.cert !== earlier?.clientCa.cert;
        return isUsersChoice || !earlier ? authority : earlier;
    });
    return { ...news, identity: { ...kept, pki: kept.pki && authorities ? { authorities } : kept.pki } };
}

/** A user's CA may have name constraints, and Pki is made before the nodes have names. */
export async function refuseForbiddenNames({ pki }: Identity, nodes: NodeSpec[], leaves: LeafOptions): Promise<void> {
    if (!pki || !signerOf(pki).isOwn) return;
    const [{ serverNamesOf }, { requireFitToSign }] = await Promise.all([
        import("../../etcd/pki/certificates.js"),
        import("../../etcd/pki/own-ca.js"),
    ]);
    const names = new Set([...leaves.serverNames, ...nodes.flatMap((node) => serverNamesOf(node, leaves))]);
    await requireFitToSign(signerOf(pki).clientCa, [...names], pathOf(signerOf(pki)));
}
