// From a parked node to a voter.
import { MAX_LEARNERS, minorOf } from "../../../base/versions";
import { onMember, repair, startAsItIs, startEmpty, stop } from "../../actions";
import { NO_EFFECT, QUICK_CHANGE, START, type Table } from "../../entries";
import { withFreshChance, withNode } from "../../history";
import { majority, runsWrongProgram, type Node, type QuorumRule, type View } from "../../view";
import { disarmNoSpace } from "../upkeep/disarming";
import { isDowngrading } from "../upkeep/downgrade";
import { voterDown } from "./voters";

/** A member id gets one start on an empty disk. A retry needs a new id, as the first may have acknowledged entries. */
function hasUsedItsTicket(learner: Node): boolean {
    if (!learner.lostData) return false;
    if (learner.hasData) return true;
    if (learner.running) return learner.ready || learner.ticket?.kind !== "joining";
    return learner.ticket !== undefined || learner.member?.started === true;
}

export const withdrawLearners: QuorumRule = (view) => {
    const lacksCertificates = ({ ticket, unreachable }: Node): boolean =>
        view.observed.signerFault !== undefined && !ticket && !unreachable;
    const learner = view.learners.find(
        (node) =>
            !node.wanted ||
            isDowngrading(view) ||
            node.failure ||
            hasUsedItsTicket(node) ||
            runsWrongProgram(node) ||
            lacksCertificates(node),
    );
    return learner && { kind: "remove", node: learner.id };
};

export const endAfterFailedJoin: QuorumRule = (view) => {
    const node = view.outsiders.find(({ wanted, failure }) => wanted && failure?.during === "join");
    return node && (disarmNoSpace(view) ?? { kind: "blocked", code: "failed-join", node: node.id });
};

export const tendLearners: QuorumRule = ({ learners }) => {
    const learner = learners.find((node) => !node.ready);
    if (!learner) return undefined;
    const node = learner.id;
    if (learner.health === "stalled") return { kind: "nudge", node };
    if (learner.running || learner.unreachable) return { kind: "wait", for: "catch-up", node };
    return learner.hasData ? { kind: "start", node, refresh: learner.stale } : { kind: "join", node };
};

/** etcd 3.5 allows one learner, an adopted member may allow no more, and every member enforces its own limit. */
function roomForLearners({ nodes, learners, desired }: View): number {
    // A full learner raises NOSPACE at the next write, until it votes. So its promotion must not wait for another learner.
    if (learners.some(({ database }) => database && database.size >= database.quota)) return 1;
    if (nodes.some(({ member, adopted }) => member && adopted)) return 1;
    const versions = nodes.filter((node) => node.member).map((node) => node.version ?? node.ticket?.version);
    return [...versions, desired.version].every((version) => version && minorOf(version) >= 6) ? MAX_LEARNERS : 1;
}

/**
 * The new nodes that start before any voter leaves. A later one may need the room that a leaving voter frees, and a
 * reservation for it could take that room from the node whose turn it is.
 */
function queuedToJoin(view: View): Node[] {
    if (view.desired.intent !== "converge") return [];
    const waiting = view.outsiders.filter(({ wanted, unreachable }) => wanted && !unreachable);
    const isGrowing = view.voters.every(({ wanted }) => wanted);
    return isGrowing ? waiting : waiting.slice(0, Math.max(0, roomForLearners(view) - view.learners.length));
}

export const addLearner: QuorumRule = (view) => {
    const wanted = view.outsiders.filter((outsider) => outsider.wanted);
    const node = wanted.find(({ unreachable }) => !unreachable) ?? wanted[0];
    if (!node || view.alarmed || isDowngrading(view) || voterDown(view)) return undefined;
    if (view.learners.length >= roomForLearners(view)) return undefined;
    return node.unreachable ? { kind: "wait", for: "contact", node: node.id } : { kind: "add", node: node.id };
};

export const promoteLearner: QuorumRule = ({ learners, voterCount, readyVoters, desired }) => {
    const learner = learners.find((node) => node.ready && node.hasData);
    if (!learner || voterCount > desired.nodes.length) return undefined;
    return readyVoters.length + 1 >= majority(voterCount + 1) ? { kind: "promote", node: learner.id } : undefined;
};

declare module "../../decisions" {
    interface Steps {
        add: OnNode;
        join: OnNode;
        nudge: OnNode;
        promote: OnNode;
    }
    interface Actions {
        "add-learner": OnNode;
        "check-learner": OnMember;
        promote: OnMember;
    }
}

export const table: Table<"add" | "join" | "nudge" | "promote", "add-learner" | "check-learner" | "promote"> = {
    steps: {
        add: {
            traits: { ...QUICK_CHANGE, blamesNode: true },
            words: ({ node }) => `add ${node.name} as a learner`,
            // The record comes before the add, because a member that has not started is known only by its peer URL.
            actions: ({ node }) =>
                (["park", "preflight", "record", "add-learner"] as const).map((kind) => ({ do: kind, node: node.id })),
            remember: (history, { node }) => withNode(withFreshChance(history, node), node, { done: [] }),
        },
        join: {
            traits: START,
            words: ({ node }) => `start ${node.name}, and wait until it has caught up`,
            actions: ({ node, view }) => [
                ...repair(node, view),
                ...startEmpty("joining", node, view, queuedToJoin(view)),
            ],
        },
        nudge: {
            traits: { ...QUICK_CHANGE, blamesNode: true },
            words: ({ node }) => `restart ${node.name}, now that it has copied the data`,
            actions: ({ node, view }) => [stop(node), startAsItIs(node, view)],
        },
        promote: {
            traits: { ...QUICK_CHANGE, blamesNode: true },
            words: ({ node }) => `promote ${node.name} to a voter`,
            // etcd would promote a learner that has died since it caught up.
            actions: ({ node }) => [
                { do: "check-learner", ...onMember(node) },
                { do: "promote", ...onMember(node) },
            ],
        },
    },
    effects: {
        "add-learner": (model, { node }) => void model.addMember(model.node(node), true),
        "check-learner": NO_EFFECT,
        promote(model, { memberId }) {
            model.members = model.members.map((m) => (m.id === memberId ? { ...m, isLearner: false } : m));
        },
    },
};
