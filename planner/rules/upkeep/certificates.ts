// etcd reads a member's own certificates at every handshake, and the CAs that it trusts only at start.
import { giveCertificates, leavesOf, type OnTicket } from "../../actions";
import { QUICK_CHANGE, type Table } from "../../entries";
import { hasFitCertificates } from "../../facts/certificates";
import type { Node, Rule, View } from "../../view";

/** The nodes whose certificates matter. */
export function certificateHolders({ nodes, quorum }: View): Node[] {
    return nodes.filter(
        (node) =>
            node.ticket?.kind === "sealed" &&
            !node.ticket.released &&
            !node.lostData &&
            !node.inMaintenance &&
            (quorum ? node.member : node.wanted || node.running),
    );
}

/** With a wrong clock we would issue certificates that members and clients see as not yet valid, or as expired. */
export const refuseSkewedClock: Rule = ({ observed }) =>
    observed.skewSeconds === undefined ? undefined : { kind: "rejected", code: "clock" };

/** Once a member's CA has expired nobody can connect to it, so it moves to the new CA with no rotation and no gate. */
export const leaveLapsedAuthority: Rule = (view) => {
    const { authorities, version } = view.desired;
    const node = certificateHolders(view).find(({ certificates }) => certificates?.state === "lapsed");
    if (!node?.ticket) return undefined;
    if (node.ticket.signer !== authorities[0] && node.ticket.version === version)
        return { kind: "restart", node: node.id };
    return { kind: "rejected", code: "lapsed-authority", node: node.id };
};

export const refuseUntrustedSigner: Rule = (view) => {
    const [signer] = view.desired.authorities;
    const node = certificateHolders(view).find(
        ({ ticket }) => signer !== undefined && !ticket?.trusts.includes(signer),
    );
    return node && { kind: "rejected", code: "untrusted-signer", node: node.id };
};

/** Renewing needs no call to etcd, so it is done even without a quorum, which expired certificates may have cost. */
export const renewCertificates: Rule = (view) => {
    const node = dueForRenewal(view);
    // While the signer is down, healing comes first. With no quorum, certificates that do not work may be all that is wrong.
    const isBroken = certificateHolders(view).some(({ certificates }) => certificates && certificates.state !== "due");
    const canWait = view.observed.signerFault !== undefined && (view.quorum !== undefined || !isBroken);
    return node && !canWait ? { kind: "renew", node: node.id } : undefined;
};

/** Certificates that are only due still work, and a run that fails would delete no credential. */
export const reportUnrenewed: Rule = (view) => {
    const isUnfit = (node: Node): boolean => node.wanted && !hasFitCertificates(node, view.desired);
    const isHeld = view.observed.signerFault !== undefined && certificateHolders(view).some(isUnfit);
    return isHeld ? { kind: "blocked", code: "signer-down" } : undefined;
};

function dueForRenewal(view: View): Node | undefined {
    const { desired, quorum, nodes } = view;
    // A member that cannot be inspected may not trust a new signer.
    const allAreSeen = quorum !== undefined && !nodes.some((node) => node.member && node.unreachable);
    // Unusable certificates come first. If new ones have the same fault, the run stops there and spares the other members.
    const unusable = certificateHolders(view).find(
        ({ certificates, done }) => certificates?.state === "unusable" && !done?.includes("renew"),
    );
    return (
        unusable ??
        certificateHolders(view).find(({ ticket, certificates, wanted }) => {
            if (ticket?.signer === undefined) return false;
            if (certificates?.state === "expired" || !desired.authorities.includes(ticket.signer)) return true;
            const isOutdated = ticket.signer !== desired.authorities[0] || ticket.leaves !== desired.leaves;
            return wanted && (certificates?.state === "due" || (isOutdated && allAreSeen));
        })
    );
}

function whyRenewed({ certificates, ticket }: Node, [signer]: string[]): string {
    if (ticket?.signer !== signer) return `from the CA "${signer ?? ""}"`;
    if (!certificates) return "with their new names or lifetime";
    if (certificates.state === "unusable") return `which cannot be used: ${certificates.reason}`;
    return `which ${certificates.state === "due" ? "expire" : "expired"} at ${certificates.until}`;
}

declare module "../../decisions" {
    interface Steps {
        renew: OnNode;
    }
    interface Actions {
        /** Writes new certificates, and keeps the configuration and the trusted CAs. */
        renew: OnTicket;
    }
}

export const table: Table<"renew", "renew"> = {
    steps: {
        renew: {
            traits: QUICK_CHANGE,
            words: ({ node, view }) =>
                `renew the certificates of ${node.name}, ${whyRenewed(node, view.desired.authorities)}`,
            actions: ({ node: { id, ticket }, view }) =>
                ticket ? [{ do: "renew", node: id, ticket: { ...ticket, ...leavesOf(view.desired) } }] : [],
            // The quorum may have been waiting for these certificates, so the wait for it starts again.
            remember: (history) => ({ ...history, overdue: false }),
        },
    },
    effects: { renew: giveCertificates },
};
