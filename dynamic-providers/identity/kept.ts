// Checks of the cluster's identity that Pki cannot make, so Member and Membership make them.
import { X509Certificate } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { signerOf, type LeafOptions } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import { known, type Previewed } from "../../spec/unknown";
import { pathOf } from "./authorities";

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
        if (isUsersChoice || !earlier) return { ...authority, peerName: kept.pki && signerOf(kept.pki).peerName };
        const { clientCa, admin, otherCas } = authority;
        return clientCa.cert === earlier.clientCa.cert ? { ...earlier, clientCa, admin, otherCas } : earlier;
    });
    const pki = kept.pki && authorities ? { authorities } : kept.pki;
    return {
        ...news,
        identity: withoutGaps({ ...kept, pki, passwords: keptPasswords(kept, given), adopted: given.adopted }),
    };
}

/** A Pki that was replaced has passwords that etcd never had. They count only from the next rotation. */
function keptPasswords(
    { token, passwords: kept }: Identity,
    { token: other, passwords: given }: Identity,
): Identity["passwords"] {
    if (!kept || !given || token === other) return given ?? kept;
    if (isDeepStrictEqual(kept.rotations, given.rotations)) return kept;
    return { ...given, earlier: [kept.own], retired: [...kept.retired, ...given.retired] };
}

/** As the state will have it, so that a comparison finds no change. */
const withoutGaps = (identity: Identity): Identity => JSON.parse(JSON.stringify(identity)) as Identity;

/** The package would lock itself out, and only a new CA would let it in again. */
export function refuseOwnSerialNumber({ pki }: Identity, revoke: string[] = []): void {
    const serialNumbers =
        revoke.length > 0
            ? pki?.authorities.map(({ admin }) => new X509Certificate(admin.cert).serialNumber.toLowerCase())
            : [];
    const own = serialNumbers?.find((serialNumber) => revoke.includes(serialNumber));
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
