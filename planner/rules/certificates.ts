// etcd reads a member's own certificates at every handshake, and the CAs that it trusts only at start.
import type { Node, Rule, View } from "../view";

function holders({ nodes, observed }: View): Node[] {
    return nodes.filter(
        (node) =>
            node.ticket?.kind === "sealed" &&
            !node.ticket.released &&
            !node.lostData &&
            (observed.quorum ? node.member : node.wanted || node.running),
    );
}

/** Nobody can connect to such a member, the package included, so there is no phase to keep and no gate to pass. */
export const leaveLapsedAuthority: Rule = (view) => {
    const { authorities, version } = view.desired;
    const node = holders(view).find(({ certificates }) => certificates?.state === "lapsed");
    if (!node?.ticket) return undefined;
    if (node.ticket.signer !== authorities[0] && node.ticket.version === version)
        return { kind: "restart", node: node.id };
    const reason =
        `The CA "${node.ticket.signer ?? ""}" expired at ${node.certificates?.until ?? ""}, and with it the certificates of ${node.name}. ` +
        "Give `certificates.authorities` a new one alone, leave `version` as it was, and run `pulumi up`.";
    return { kind: "blocked", by: "authority", reason };
};

export const refuseUntrustedSigner: Rule = (view) => {
    const [signer] = view.desired.authorities;
    const node = holders(view).find(({ ticket }) => signer !== undefined && !ticket?.trusts.includes(signer));
    if (!node) return undefined;
    const reason =
        `\`certificates.authorities\` has "${signer ?? ""}" first, so that it signs, but ${node.name} does not trust it yet. ` +
        `Put "${node.ticket?.signer ?? ""}" first and "${signer ?? ""}" after it, and run \`pulumi up\` to its end before you swap them.`;
    return { kind: "blocked", by: "authority", reason };
};

/** It takes no call to etcd, so it comes before the quorum, which may be waiting for it. */
export const renewCertificates: Rule = (view) => {
    const { desired, observed, nodes } = view;
    // A member that cannot be inspected may not trust a new signer.
    const allAreSeen = observed.quorum !== undefined && !nodes.some((node) => node.member && node.unreachable);
    const node = holders(view).find(({ ticket, certificates, wanted }) => {
        if (ticket?.signer === undefined) return false;
        if (certificates?.state === "expired" || !desired.authorities.includes(ticket.signer)) return true;
        const isOutdated = ticket.signer !== desired.authorities[0] || ticket.leaves !== desired.leaves;
        return wanted && (certificates?.state === "due" || (isOutdated && allAreSeen));
    });
    return node && { kind: "renew", node: node.id };
};
