// Keeps the token, CAs and passwords that the members accept, even if Pki now holds others.
import { isDeepStrictEqual } from "node:util";
import { signerOf } from "../../etcd/pki/pki";
import type { Identity } from "../../spec/spec";
import { known, type Previewed } from "../../spec/unknown";
import { withoutUndefined } from "../../base/json";

/**
 * The cluster keeps its token, and the CA that each name stood for at the last run: they are all that the members
 * accept. Pki can hold different ones: if it was replaced in a run with no preview, or if a CA was removed from the
 * list and then added again.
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
        // As the state will have it, so that a comparison finds no change.
        identity: withoutUndefined({ ...kept, pki, passwords: keptPasswords(kept, given), adopted: given.adopted }),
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
