// What an operator's commands share: taking one member out of service, and bringing it back. They do not know the
// program, so a member always starts on the ticket that it has.

import { startAsItIs, stop } from "../../actions";
import type { Decision, OnNode } from "../../decisions";
import { RESTART, type Table } from "../../entries";
import { isNeededUnseen, ledMembers } from "../../facts/quorum-evidence";
import { withNode, type History } from "../../history";
import {
    keepsQuorumWithout,
    followersFirst,
    handOverIfQuorumStays,
    pauseNotice,
    restartsAsItIs,
    drain,
} from "../../facts/stopping";
import type { Node, Rule, View } from "../../view";
import { hasStandingTicket } from "../../facts/guard";

/** The members that the command is about: the stopped ones first, then those that do not serve, and the leader last. */
export function targetsOf({ nodes, desired }: View): Node[] {
    const targets = nodes.filter(({ id }) => desired.operation?.nodes.includes(id));
    const rankOf = ({ running, ready }: Node): number => Number(running === true) + Number(ready);
    return followersFirst(targets).toSorted((a, b) => rankOf(a) - rankOf(b));
}

export function isFitToRestart(node: Node): boolean {
    return hasStandingTicket(node) && restartsAsItIs(node);
}

/** One missed answer is no reason to refuse, so a silent voter first gets a moment to answer. */
export function refuseUnsafe({ voters }: View, node: Node): Decision {
    const silent = voters.find((other) => other !== node && other.running && !other.ready && !other.failure);
    return silent
        ? { kind: "wait", for: "sign-of-life", node: silent.id }
        : { kind: "blocked", code: "not-safe", node: node.id };
}

/** What must come before this member stops for a short while. With one or two voters, any stop pauses service. */
export function beforeStopping(view: View, node: Node): Decision | undefined {
    if (!isFitToRestart(node)) return { kind: "blocked", code: "cannot-restart", node: node.id };
    // A member that does not answer us may still vote, so only the others' answers make it safe to stop.
    const isSmall = view.voterCount < 3 && !isNeededUnseen(view, node);
    const isSafe = !node.running || keepsQuorumWithout(view, node) || isSmall;
    return isSafe ? handOverIfQuorumStays(view, node) : refuseUnsafe(view, node);
}

/** Takes the member from behind the endpoint, waits for its clients to leave, and stops it. */
export function drainAndHalt(node: Node): Decision {
    return drain(node) ?? { kind: "halt", node: node.id, wasServing: node.ready };
}

export function resume(node: Node): Decision {
    if (node.unreachable && !node.failure) return { kind: "wait", for: "contact", node: node.id };
    if (node.unreachable) return { kind: "blocked", code: "not-back", node: node.id };
    return isFitToRestart(node)
        ? { kind: "resume", node: node.id }
        : { kind: "blocked", code: "cannot-restart", node: node.id };
}

/** The gate after a member's turn. */
export const awaitReturn: Rule = (view) => {
    const started = targetsOf(view).filter(({ starts }) => starts);
    const failed = started.find(({ failure }) => failure);
    if (failed) return { kind: "blocked", code: "not-back", node: failed.id };
    const stopped = started.find(({ running }) => running === false);
    if (stopped && !isFitToRestart(stopped)) return { kind: "blocked", code: "cannot-restart", node: stopped.id };
    if (stopped) return { kind: "start", node: stopped.id, refresh: false };
    // If the quorum was lost before its turn, this member may serve only once others have had theirs.
    const awaited = started.find(({ wasServing }) => view.quorum ?? wasServing);
    return awaited && { kind: "wait", for: "service", node: awaited.id };
};

/** Undefined once the endpoint sends clients to this member, or if there is no endpoint. */
export function enterService({ id: node, listed, inService }: Node): Decision | undefined {
    if (listed === false) return { kind: "list", node };
    return inService === false ? { kind: "wait", for: "endpoint", node } : undefined;
}

export const requireQuorum: Rule = (view) => {
    if (view.quorum) return undefined;
    if (!view.history.overdue)
        return { kind: "wait", for: view.nodes.some(({ starts }) => starts) ? "quorum" : "election" };
    return { kind: "blocked", code: ledMembers(view).length > 0 ? "shut-out" : "no-quorum" };
};

export type Turn = OnNode & { wasServing: boolean };

/** Only the first attempt shows how the member was. */
export const rememberTurn = (history: History, { node, wasServing }: Turn): History =>
    withNode(history, node, { wasServing: history.nodes[node]?.wasServing ?? wasServing });

declare module "../../decisions" {
    interface Steps {
        halt: Turn;
        resume: OnNode;
    }
}

export const table: Table<"halt" | "resume"> = {
    steps: {
        halt: {
            traits: { ...RESTART, starts: false },
            words: ({ node, view }) => `stop etcd on ${node.name}${pauseNotice(view, node)}`,
            actions: ({ node }) => [stop(node)],
            remember: rememberTurn,
        },
        resume: {
            traits: { ...RESTART, pauses: "nothing", blamesNode: true },
            words: ({ node }) => `start etcd on ${node.name}`,
            actions: ({ node, view }) => [startAsItIs(node, view)],
        },
    },
    effects: {},
};
