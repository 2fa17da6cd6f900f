import { randomBytes } from "node:crypto";
import type { Identity } from "../reconciler/cluster";
import type { Hooks, Host } from "./hooks";
import { known, type Previewed } from "./unknown";

export interface PkiInputs {
    tls: boolean;
}

export interface PkiState extends PkiInputs {
    identity: Identity;
}

export const pki: Hooks<PkiInputs, PkiState> = {
    diff(_id, olds, news) {
        if (olds.tls === news.tls) return { changes: false };
        throw new Error(
            `\`tls\` is ${String(news.tls)}, and this cluster was created with ${String(olds.tls)}. ` +
                "That cannot change on a live cluster. Set it back, or create a second cluster and move the data.",
        );
    },

    async create({ tls }) {
        const identity: Identity = {
            token: randomBytes(16).toString("hex"),
            signingKey: randomBytes(32).toString("base64"),
            pki: tls ? await (await import("../etcd/certificates.js")).createPki() : undefined,
        };
        return { id: identity.token, state: { tls, identity } };
    },
};

/**
 * `--replace` tells Pki nothing, so the resources that use it refuse in its place. If the preview was skipped they keep
 * the old identity, which is the only one that the members accept.
 */
export function keepIdentity<Inputs extends { identity: Identity; ownUrn?: string }>(
    olds: Partial<Inputs>,
    news: Previewed<Inputs>,
    host: Host,
): Previewed<Inputs> {
    const identity = known<Identity>(news.identity);
    if (!olds.identity || olds.identity.token === identity?.token) return news;
    if (!identity) {
        throw new Error(
            "The cluster's Pki cannot be replaced: its members would accept no new certificate. " +
                "Run again without `--replace` on it.",
        );
    }
    if (olds.ownUrn)
        host.log("warning", "Pki was replaced. The cluster keeps the certificates that it had.", olds.ownUrn);
    return { ...news, identity: olds.identity };
}
