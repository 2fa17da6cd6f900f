import { isHandedOver } from "./facts/guard";
import { isOfAnotherLineage, lineageOf } from "./facts/lineage";
import { minorOf } from "./facts/minors";
import { revocationsOf } from "./facts/revocations";
import type { Decision, Desired, Member, Observed, ObservedNode, Revocation, Ticket } from "./types";

/** A node, with what the rules ask about it. */
export interface Node extends ObservedNode {
    wanted: boolean;
    member?: Member;
    ready: boolean;
    /** It was inspected, and does not hold the data of the member that it stands for. */
    lostData: boolean;
    /** Its version, settings, CAs or template are not the program's, and those have yet to be tried. */
    stale: boolean;
    /** This run has tried what the program asks for on it, and has taken that back. */
    triedInVain: boolean;
    /** This run has restarted it, so it is owed a gate and a way back even if it is about to leave. */
    onTrial: boolean;
    /** It belongs to the cluster that a restore or a recovery has replaced, or to one that was given up. */
    superseded: boolean;
    isLeader: boolean;
}

/** An observation, arranged for the rules. Lists have the wanted nodes first, in their order. */
export interface View {
    observed: Observed;
    desired: Desired;
    nodes: Node[];
    voters: Node[];
    learners: Node[];
    /** Nodes that are not members. Without a quorum that is unknown, and this is empty. */
    outsiders: Node[];
    /** With the foreign ones. */
    voterCount: number;
    readyVoters: Node[];
    lineage: string[];
    spent: string[];
    revoked: Revocation[];
    alarmed: boolean;
    /** The cluster has had users. */
    established: boolean;
}

/** Undefined when the rule does not apply. */
export type Rule = (view: View) => Decision | undefined;

export function majority(voterCount: number): number {
    return Math.floor(voterCount / 2) + 1;
}

export function viewOf(observed: Observed, asked: Desired): View {
    const { quorum } = observed;
    const desired = withAdopted(observed, asked);
    const lineage = lineageOf(observed.nodes, desired.lineage, desired.nodes);
    const rank = (id: string): number =>
        desired.nodes.includes(id) ? desired.nodes.indexOf(id) : desired.nodes.length;
    const nodes = observed.nodes
        .map((node): Node => {
            const member = quorum?.members.find((candidate) => candidate.node === node.id);
            const { ticket, rolledBack, starting = false } = node;
            const superseded = isOfAnotherLineage(node, lineage);
            const triedInVain = rolledBack?.version === desired.version && rolledBack.settings === desired.settings;
            const issuedForAnother = member !== undefined && (ticket?.memberId ?? member.id) !== member.id;
            return {
                ...node,
                wanted: desired.nodes.includes(node.id),
                member,
                ready: node.health === "ready",
                lostData:
                    !node.unreachable &&
                    (!node.hasData || superseded || issuedForAnother || ticket?.released === "removed"),
                stale: isStale(node, desired) && !triedInVain && !node.adopted,
                superseded,
                triedInVain,
                onTrial: starting && (ticket?.previous !== undefined || triedInVain),
                isLeader: member !== undefined && member.id === quorum?.leaderId,
            };
        })
        .sort((a, b) => rank(a.id) - rank(b.id));
    const voters = nodes.filter((node) => node.member?.isLearner === false);
    return {
        observed,
        desired,
        nodes,
        voters,
        learners: nodes.filter((node) => node.member?.isLearner),
        outsiders: quorum ? nodes.filter((node) => !node.member) : [],
        voterCount: quorum?.members.filter((member) => !member.isLearner).length ?? 0,
        readyVoters: voters.filter((node) => node.ready),
        lineage,
        spent: [...new Set([...(desired.spent ?? []), ...nodes.flatMap(({ ticket }) => ticket?.spent ?? [])])],
        revoked: revocationsOf(nodes, desired),
        alarmed: (quorum?.alarms.length ?? 0) > 0,
        established: desired.founded || isHandedOver(observed),
    };
}

/** Until they are retired, adopted members are as wanted as our own. */
function withAdopted({ nodes, quorum }: Observed, desired: Desired): Desired {
    const adopted = nodes.filter(({ id, adopted }) => adopted && quorum?.members.some(({ node }) => node === id));
    if (adopted.length === 0 || (desired.retireAdopted && desired.intent === "converge")) return desired;
    return { ...desired, nodes: [...desired.nodes, ...adopted.map(({ id }) => id)] };
}

function isStale({ ticket, outdated = false }: ObservedNode, desired: Desired): boolean {
    const isCurrent = ticket?.version === desired.version && ticket.settings === desired.settings;
    return !isCurrent || hasNewAuthorities(ticket, desired) || outdated;
}

export function hasNewAuthorities({ trusts }: Ticket, { authorities }: Desired): boolean {
    return trusts.length !== authorities.length || !authorities.every((name) => trusts.includes(name));
}

/** Whether the other ready voters are a majority of the cluster that is left. */
export function canRemove(view: View, voter: Node): boolean {
    return othersReady(view, voter) >= majority(view.voterCount - 1);
}

export function othersReady(view: View, voter: Node): number {
    return view.readyVoters.filter((other) => other !== voter).length;
}

/** Removing or stopping the leader stalls writes for an election; handing over first takes a heartbeat. */
export function handOverFirst(view: View, leaving: Node, unfit: Node[] = []): Decision | undefined {
    if (!leaving.isLeader || !leaving.ready) return undefined;
    const heirs = view.readyVoters.filter((voter) => voter !== leaving && voter.wanted && !unfit.includes(voter));
    const heir = heirs.find((voter) => !voter.stale && !voter.lostData) ?? heirs[0];
    return heir && { kind: "lead", node: heir.id };
}

/** One or two voters cannot spare any, so service pauses whoever leads. */
export function handOverIfSpared(view: View, pausing: Node): Decision | undefined {
    return othersReady(view, pausing) < majority(view.voterCount) ? undefined : handOverFirst(view, pausing);
}

export function hasComeDown({ ticket }: Node): boolean {
    return ticket?.previous !== undefined && minorOf(ticket.previous.version) > minorOf(ticket.version);
}

/** It answers with another version than it was started for, as it can where the user has pinned the program. */
export function runsWrongProgram({ version, ticket, outdated }: ObservedNode): boolean {
    return version !== undefined && ticket !== undefined && version !== ticket.version && !outdated;
}

/** Its ticket holds something that is true only until a run has finished. */
export function isUnsettled({ ticket }: Node): boolean {
    return ticket !== undefined && (!ticket.handedOver || (ticket.released ?? ticket.previous) !== undefined);
}

export function followersFirst(voters: Node[]): Node[] {
    return [...voters.filter((voter) => !voter.isLeader), ...voters.filter((voter) => voter.isLeader)];
}
