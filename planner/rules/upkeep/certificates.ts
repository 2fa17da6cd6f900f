// etcd reads a member's own certificates at every handshake, and the CAs that it trusts only at start.
import { isUnknownToStack, nameOf } from "../../facts/authorities";
import type { Node, Rule, View } from "../../view";

function holders({ nodes, observed }: View): Node[] {
    return nodes.filter(
        (node) =>
            node.ticket?.kind === "sealed" &&
            !node.ticket.released &&
            !node.lostData &&
            (observed.quorum ? node.member : node.wanted || node.running),
    );
}

/** We would issue certificates that the members and their clients find to be from the future, or expired. */
export const refuseSkewedClock: Rule = ({ observed: { skewSeconds } }) => {
    if (skewSeconds === undefined) return undefined;
    const reason =
        `The clock of this machine is ${Math.abs(skewSeconds)} s ${skewSeconds > 0 ? "ahead of" : "behind"} the members' clocks, ` +
        "so certificates from it would cut clients off. Set the wrong clock right, as by turning on NTP, and run `pulumi up`.";
    return { kind: "blocked", by: "clock", reason };
};

/** Nobody can connect to such a member, the package included, so there is no phase to keep and no gate to pass. */
export const leaveLapsedAuthority: Rule = (view) => {
    const { authorities, version } = view.desired;
    const node = holders(view).find(({ certificates }) => certificates?.state === "lapsed");
    if (!node?.ticket) return undefined;
    if (node.ticket.signer !== authorities[0] && node.ticket.version === version)
        return { kind: "restart", node: node.id };
    const until = node.certificates?.state === "lapsed" ? node.certificates.until : "";
    const reason =
        `The CA "${nameOf(node.ticket.signer)}" expired at ${until}, and with it the certificates of ${node.name}. ` +
        "Give `certificates.authorities` a new one alone, leave `version` as it was, and run `pulumi up`.";
    return { kind: "blocked", by: "authority", reason };
};

export const refuseUntrustedSigner: Rule = (view) => {
    const [signer] = view.desired.authorities;
    const node = holders(view).find(({ ticket }) => signer !== undefined && !ticket?.trusts.includes(signer));
    if (!node) return undefined;
    const present = node.ticket?.signer;
    const cure = isUnknownToStack(present)
        ? `Its certificates are from a CA called "${nameOf(present)}" that is not among this stack's. List that name first. If it is listed, ` +
          "this state is older than the cluster: import the newest with `pulumi stack import`."
        : `Put "${present ?? ""}" first and "${signer ?? ""}" after it, and run \`pulumi up\` to its end before you swap them.`;
    const reason = `\`certificates.authorities\` has "${signer ?? ""}" first, so that it signs, but ${node.name} does not trust it yet. ${cure}`;
    return { kind: "blocked", by: "authority", reason };
};

/** It takes no call to etcd, so it comes before the quorum, which may be waiting for it. */
export const renewCertificates: Rule = (view) => {
    const { desired, observed, nodes } = view;
    // A member that cannot be inspected may not trust a new signer.
    const allAreSeen = observed.quorum !== undefined && !nodes.some((node) => node.member && node.unreachable);
    // It comes first, so that a run which brings the same fault again stops there, and spares the others.
    const unusable = holders(view).find(({ certificates, renewed }) => certificates?.state === "unusable" && !renewed);
    const node =
        unusable ??
        holders(view).find(({ ticket, certificates, wanted }) => {
            if (ticket?.signer === undefined) return false;
            if (certificates?.state === "expired" || !desired.authorities.includes(ticket.signer)) return true;
            const isOutdated = ticket.signer !== desired.authorities[0] || ticket.leaves !== desired.leaves;
            return wanted && (certificates?.state === "due" || (isOutdated && allAreSeen));
        });
    return node && { kind: "renew", node: node.id };
};
