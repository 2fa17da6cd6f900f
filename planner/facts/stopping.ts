// Whether a voter can stop or leave, and what must come first.
import type { Decision } from "../decisions";
import { type Node, type View, majority, isTampered } from "../view";

/** Whether the other ready voters are a majority of the cluster that is left. */
export function canRemove(view: View, voter: Node): boolean {
    return othersReady(view, voter) >= majority(view.voterCount - 1);
}

export function pauseNotice(view: View, node: Node): string {
    return keepsQuorumWithout(view, node) ? "" : " (service pauses until it is back)";
}

/** Whether the other voters that serve are a quorum. */
export const keepsQuorumWithout = (view: View, node: Node): boolean =>
    othersReady(view, node) >= majority(view.voterCount);

function othersReady(view: View, voter: Node): number {
    return view.readyVoters.filter((other) => other !== voter).length;
}

/** Removing or stopping the leader stalls writes for an election; handing over first takes a heartbeat. */
export function handOverFirst(view: View, leaving: Node, unfit: Node[] = []): Decision | undefined {
    if (!leaving.isLeader || !leaving.ready) return undefined;
    const heirs = view.readyVoters.filter(
        (voter) => voter !== leaving && voter.wanted && !voter.inMaintenance && !unfit.includes(voter),
    );
    const heir = heirs.find((voter) => !voter.stale && !voter.lostData) ?? heirs[0];
    return heir && { kind: "lead", node: heir.id };
}

/** With one or two voters service pauses whoever leads, so leadership is moved only in a larger cluster. */
export function handOverIfQuorumStays(view: View, pausing: Node): Decision | undefined {
    return keepsQuorumWithout(view, pausing) ? handOverFirst(view, pausing) : undefined;
}

export function followersFirst(voters: Node[]): Node[] {
    return [...voters.filter((voter) => !voter.isLeader), ...voters.filter((voter) => voter.isLeader)];
}

/** A member on deleted or edited files may not survive a restart, and an outdated one would get an untried template. */
export const restartsAsItIs = (node: Node): boolean =>
    !node.lostData && !node.outdated && !node.hasUntriedTemplate && !isTampered(node);

/** The next thing to do so that the endpoint sends the node no clients. Undefined once it sends none. */
export function drain({ id: node, listed, inService }: Node): Decision | undefined {
    if (listed) return { kind: "unlist", node };
    return listed === false && inService ? { kind: "wait", for: "endpoint", node } : undefined;
}
