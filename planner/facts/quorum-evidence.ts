// Seeing no quorum does not show that there is none: we may be shut out of a cluster that serves everyone else.
import { majority, type Node, type View } from "../view";

/** Members that have a leader, which proves that there is a quorum. */
export function ledMembers({ nodes }: View): Node[] {
    return nodes.filter(({ hasLeader, superseded, otherClusterId }) => hasLeader && !superseded && !otherClusterId);
}

/**
 * Members that may be serving, for all we know. Even one may be a quorum, since the member list cannot be read. The
 * user declares such a member dead by replacing it.
 */
export function unaccountedMembers({ nodes }: View): Node[] {
    return nodes.filter(
        ({ isCountedOn, renamed, unreachable, running, lostData, hasLeader }) =>
            isCountedOn && !renamed && (unreachable !== undefined || (running && !lostData && hasLeader === undefined)),
    );
}

/** Whether the node refuses our calls but may still vote, and restarting it would cost the others their quorum. */
export function isNeededUnseen({ nodes, voters, voterCount, observed }: View, node: Node): boolean {
    const refusesUs = node.fault !== undefined && !["timeout", "connection"].includes(node.fault.kind);
    if (!(observed.quorum ? refusesUs : node.hasLeader)) return false;
    // A node with no ticket may be a voter that has lost its disk.
    const members = observed.quorum
        ? voters
        : nodes.filter(({ ticket, recorded, wanted }) => (ticket ? !ticket.released : wanted || recorded));
    const count = observed.quorum ? voterCount : members.length;
    const others = members.filter(
        (other) => other !== node && !other.mayBeLearner && (other.ready || other.hasLeader),
    ).length;
    // With one or two voters, every restart pauses service.
    return others < (count > 2 ? majority(count) : count - 1);
}
