import type { Observed, ObservedNode } from "../observed";

/** Undefined if the node was inspected, or was found to belong to another cluster. */
export function whyUnreachable(node: ObservedNode): string | undefined {
    return node.inspection === "unreachable" || node.inspection === "refused" ? node.evidence : undefined;
}

/** Whether clients have been told how to reach the cluster, so that it may hold someone's data. */
export function isHandedOver({ nodes }: Observed): boolean {
    return nodes.some(({ ticket }) => ticket?.handedOver && !ticket.released);
}

/** Why the node must not be deleted, or undefined if there is proof that it is no voter of a cluster meant to live. */
export function reasonToKeep(observed: Observed, id: string): string | undefined {
    const node = observed.nodes.find((candidate) => candidate.id === id);
    if (!node) return "it was not observed";
    // If the first run was killed, it left members that no destroy will end. No client has ever used them.
    const neverUsed = node.ticket !== undefined && observed.nodes.every(({ ticket }) => !ticket?.handedOver);
    if (neverUsed) return undefined;

    if (observed.quorum) {
        const member = observed.quorum.members.find((candidate) => candidate.node === id);
        return member && `etcd lists it as the ${member.isLearner ? "learner" : "voter"} ${member.id}`;
    }
    const unreachable = whyUnreachable(node);
    if (unreachable) return `it cannot be reached (${unreachable}), and no quorum says that it has left`;
    const neverHadTicket = !node.ticket && !node.hasData;
    if (!node.running && (neverHadTicket || node.ticket?.released)) return undefined;
    return "it has been a member, and no quorum says that it has left";
}

/** Whether the node has a ticket, and has been neither removed nor ended. */
export const hasLiveTicket = ({ ticket }: Pick<ObservedNode, "ticket">): boolean =>
    ticket !== undefined && !ticket.released;

/** Whether its ticket is live, and does not give way to a new cluster either. */
export const hasStandingTicket = (node: Pick<ObservedNode, "ticket">): boolean =>
    hasLiveTicket(node) && !node.ticket?.yieldsTo;

/** False without a quorum. */
export const isMember = ({ quorum }: Pick<Observed, "quorum">, id: string): boolean =>
    quorum?.members.some(({ node }) => node === id) ?? false;
