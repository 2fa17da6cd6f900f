import { minorOf } from "../base/versions";
import type { Revocation } from "../spec/status";
import type { Decision } from "./decisions";
import { epochOf, standingOf, type Standing } from "./facts/epoch";
import { isHandedOver, whyUnreachable, isMember } from "./facts/guard";
import { isOfAnotherLineage, lineageOf } from "./facts/lineage";
import { revocationsOf } from "./facts/revocations";
import type { History, NodeHistory } from "./history";
import type { Desired } from "./desired";
import type { Member, Observed, ObservedNode, Quorum, Ticket } from "./observed";

/** A node, with this run's history of it and what the rules ask about it. */
export type Node = ObservedNode & NodeHistory & Conclusions;

interface Conclusions {
    /** Why the node could not be inspected, whether it was silent or refused us. */
    unreachable?: string;
    wanted: boolean;
    /**
     * The node is wanted, or is unwanted only because a reclaim moves the members. The user has not declared it dead,
     * so it may still be serving.
     */
    isCountedOn: boolean;
    member?: Member;
    ready: boolean;
    /** The node was inspected, and does not hold its member's data. */
    lostData: boolean;
    /** The node's version, settings, CAs, template or files differ from the spec's, which this run has yet to try on it. */
    stale: boolean;
    /** This run has tried what the spec asks for on the node, and has rolled it back. */
    triedInVain: boolean;
    /** This run has restarted the node, so it must pass its gate or be rolled back, even if it is about to leave. */
    onTrial: boolean;
    /** The node belongs to a cluster that a restore or a recovery has replaced, or has begun and abandoned. */
    superseded: boolean;
    isLeader: boolean;
    /** This run must leave the node alone. */
    inMaintenance: boolean;
}

/** An observation, arranged for the rules. Lists have the wanted nodes first, in their order. */
export interface View {
    observed: Observed;
    /** `desired` is `asked`, with the adopted members among its nodes. */
    asked: Desired;
    desired: Desired;
    history: History;
    quorum: Quorum | undefined;
    nodes: Node[];
    voters: Node[];
    learners: Node[];
    /** Nodes that are not members. Without a quorum that is unknown, and this is empty. */
    outsiders: Node[];
    /** Includes the voters that this cluster did not add. */
    voterCount: number;
    readyVoters: Node[];
    lineage: string[];
    spent: string[];
    revoked: Revocation[];
    standing: Standing;
    /** For a stack that is `claiming`, this is the epoch that it is to store. */
    epoch: string[];
    alarmed: boolean;
    /** The cluster has had users. */
    established: boolean;
}

/** Undefined when the rule does not apply. */
export type Rule = (view: View) => Decision | undefined;

/** A rule of a phase that only a run with a quorum reaches. */
export type QuorumRule = (view: View & { quorum: Quorum }) => Decision | undefined;

export const hasQuorum = (view: View): view is View & { quorum: Quorum } => view.quorum !== undefined;

/** Every member votes and serves, and none waits for a restore or a recovery to replace its data. */
export function isAtRest({ desired, quorum, nodes, voters, learners, readyVoters, voterCount }: View): boolean {
    if (desired.intent === "proxies") return nodes.every(({ wanted, ready }) => ready || !wanted);
    const isRefounding = voters.some(({ ticket }) => ticket?.yieldsTo);
    return quorum !== undefined && learners.length === 0 && readyVoters.length === voterCount && !isRefounding;
}

export const holdsData = ({ hasData, lostData }: Node): boolean => hasData === true && !lostData;

export function majority(voterCount: number): number {
    return Math.floor(voterCount / 2) + 1;
}

export function viewOf(observed: Observed, asked: Desired, history: History = { nodes: {} }): View {
    const { quorum } = observed;
    const desired = withAdopted(observed, asked);
    const lineage = lineageOf(observed.nodes, desired.lineage, desired.nodes);
    const spent = [
        ...new Set((desired.spent ?? []).concat(...observed.nodes.map(({ ticket }) => ticket?.spent ?? []))),
    ];
    const standing = standingOf(observed, desired.claimant, desired.epoch);
    const claim = standing === "claiming" && desired.claimant ? [desired.claimant] : [];
    const isSpared = sparedBy(desired, quorum, [...lineage, ...spent]);
    const rank = (id: string): number =>
        desired.nodes.includes(id) ? desired.nodes.indexOf(id) : desired.nodes.length;
    const nodes = observed.nodes
        .map((node): Node => {
            const member = quorum?.members.find((candidate) => candidate.node === node.id);
            const { ticket } = node;
            const past = history.nodes[node.id];
            const { rolledBack, starts } = past ?? {};
            const unreachable = whyUnreachable(node);
            const superseded = isOfAnotherLineage(node, lineage);
            const isElsewhere = superseded || node.otherClusterId !== undefined;
            const triedInVain = rolledBack?.version === desired.version && rolledBack.settings === desired.settings;
            const issuedForAnother = member !== undefined && (ticket?.memberId ?? member.id) !== member.id;
            return {
                unreachable,
                wanted: desired.nodes.includes(node.id),
                isCountedOn: desired.nodes.includes(node.id) || (desired.formerNodes?.includes(node.id) ?? false),
                member,
                ready: node.health === "ready",
                lostData:
                    !unreachable &&
                    (!node.hasData || isElsewhere || issuedForAnother || ticket?.released === "removed"),
                stale: isStale(node, desired) && !triedInVain && !node.adopted,
                superseded,
                triedInVain,
                onTrial: starts !== undefined && (ticket?.previous !== undefined || triedInVain),
                isLeader: member !== undefined && member.id === quorum?.leaderId,
                inMaintenance: node.maintenance !== undefined && isSpared(node.id),
                // Last, because V8 is several times slower to add fields after a spread, and this runs at every turn.
                ...node,
                ...past,
            };
        })
        .sort((a, b) => rank(a.id) - rank(b.id));
    const voters = nodes.filter((node) => node.member?.isLearner === false);
    return {
        observed,
        asked,
        desired,
        history,
        quorum,
        nodes,
        voters,
        learners: nodes.filter((node) => node.member?.isLearner),
        outsiders: quorum ? nodes.filter((node) => !node.member) : [],
        voterCount: quorum?.members.filter((member) => !member.isLearner).length ?? 0,
        readyVoters: voters.filter((node) => node.ready),
        lineage,
        spent,
        standing,
        epoch: [...epochOf(observed, desired.epoch), ...claim],
        revoked: revocationsOf(nodes, desired),
        alarmed: (quorum?.alarms.length ?? 0) > 0,
        established: desired.founded || isHandedOver(observed),
    };
}

/**
 * Whether a node's maintenance binds this run. It cannot be ended without a quorum, so it must not stand in the way of
 * the restore or the recovery that would bring one.
 */
function sparedBy(desired: Desired, quorum: Quorum | undefined, requestsRun: string[]): (id: string) => boolean {
    const { intent, operation, restore, recover } = desired;
    const isRefounding = restore !== undefined || (recover !== undefined && !requestsRun.includes(recover));
    const own = intent === "begin-maintenance" || intent === "end-maintenance" ? operation?.nodes : undefined;
    return (id) => !own?.includes(id) && (quorum !== undefined || !isRefounding);
}

export function nodeIn({ nodes }: View, id: string): Node {
    const node = nodes.find((candidate) => candidate.id === id);
    if (!node) throw new Error(`The planner has named ${id}, which was not observed.`);
    return node;
}

/** Until they are retired, adopted members are as wanted as our own. */
function withAdopted({ nodes, quorum }: Observed, desired: Desired): Desired {
    const adopted = nodes.filter(({ id, adopted }) => adopted && isMember({ quorum }, id));
    if (adopted.length === 0 || (desired.retireAdopted && desired.intent === "converge")) return desired;
    return { ...desired, nodes: [...desired.nodes, ...adopted.map(({ id }) => id)] };
}

/** Whether a file that etcd reads at start is no longer as it was issued. */
export const isTampered = ({ ticket, damagedTrust }: ObservedNode): boolean =>
    ticket?.edited === true || damagedTrust !== undefined;

function isStale(node: ObservedNode, desired: Desired): boolean {
    const { ticket, outdated = false } = node;
    const isCurrent = ticket?.version === desired.version && ticket.settings === desired.settings;
    return !isCurrent || hasNewAuthorities(ticket, desired) || outdated || isTampered(node);
}

export function hasNewAuthorities({ trusts }: Ticket, { authorities }: Desired): boolean {
    return trusts.length !== authorities.length || !authorities.every((name) => trusts.includes(name));
}

export function wasDowngraded({ ticket }: Node): boolean {
    return ticket?.previous !== undefined && minorOf(ticket.previous.version) > minorOf(ticket.version);
}

/** Whether etcd answers with another version than its ticket's, as it can if the user has pinned the executable. */
export function runsWrongProgram({ version, ticket, outdated }: ObservedNode): boolean {
    return version !== undefined && ticket !== undefined && version !== ticket.version && !outdated;
}

export function wrongProgram({ version = "", ticket }: ObservedNode): string {
    return `it was started for etcd ${ticket?.version ?? ""} and answers as ${version}, so its platform is set to run another program than that of \`version\``;
}

/** Whether the node's ticket still holds something temporary, which a run clears as it finishes. */
export function isUnsettled({ ticket }: Node): boolean {
    return (
        ticket !== undefined &&
        (!ticket.handedOver || (ticket.released ?? ticket.previous ?? ticket.isAheadOfSpec) !== undefined)
    );
}
