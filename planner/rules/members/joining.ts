// From a parked node to a voter.
import { minorOf } from "../../facts/minors";
import { majority, runsWrongProgram, type Node, type Rule, type View } from "../../view";
import { isDowngrading } from "../upkeep/downgrade";
import { disarmNoSpace } from "../upkeep/disarming";
import { voterDown } from "./voters";

/** What every member's `max-learners` is set to. */
const MAX_LEARNERS = 9;

/** A member id gets one start on an empty disk. A second try needs a new id, for the first may have acknowledged. */
function hasUsedItsTicket(learner: Node): boolean {
    if (!learner.lostData) return false;
    if (learner.running) return learner.hasData || learner.ready || learner.ticket?.kind !== "joining";
    return learner.hasData || learner.ticket !== undefined || learner.member?.started === true;
}

export const withdrawLearners: Rule = (view) => {
    const learner = view.learners.find(
        (node) =>
            !node.wanted || isDowngrading(view) || node.failure || hasUsedItsTicket(node) || runsWrongProgram(node),
    );
    return learner && { kind: "remove", node: learner.id };
};

export const endAfterFailedJoin: Rule = (view) => {
    const node = view.outsiders.find(({ wanted, failure }) => wanted && failure?.during === "join");
    return node && (disarmNoSpace(view) ?? { kind: "blocked", by: "failed-join", node: node.id });
};

export const tendLearners: Rule = ({ learners }) => {
    const learner = learners.find((node) => !node.ready);
    if (!learner) return undefined;
    const node = learner.id;
    if (learner.health === "stalled") return { kind: "nudge", node };
    if (learner.running || learner.unreachable) return { kind: "wait", for: "catch-up", node };
    return learner.hasData ? { kind: "start", node, refresh: learner.stale } : { kind: "join", node };
};

/** 3.5 takes one learner, as an adopted member may, and every member enforces its own limit. */
function roomForLearners({ nodes, learners, desired }: View): number {
    // The next write will stop all others until this learner votes, so that must not wait for another to catch up.
    if (learners.some(({ database }) => database && database.size >= database.quota)) return 1;
    if (nodes.some(({ member, adopted }) => member && adopted)) return 1;
    const versions = nodes.filter((node) => node.member).map((node) => node.version ?? node.ticket?.version);
    return [...versions, desired.version].every((version) => version && minorOf(version) >= 6) ? MAX_LEARNERS : 1;
}

export const addLearner: Rule = (view) => {
    const wanted = view.outsiders.filter((outsider) => outsider.wanted);
    const node = wanted.find(({ unreachable }) => !unreachable) ?? wanted[0];
    if (
        !node ||
        view.alarmed ||
        isDowngrading(view) ||
        voterDown(view) ||
        view.learners.length >= roomForLearners(view)
    )
        return undefined;
    return node.unreachable ? { kind: "wait", for: "contact", node: node.id } : { kind: "add", node: node.id };
};

export const promoteLearner: Rule = ({ learners, voterCount, readyVoters, desired }) => {
    const learner = learners.find((node) => node.ready && node.hasData);
    if (!learner || voterCount > desired.nodes.length) return undefined;
    return readyVoters.length + 1 >= majority(voterCount + 1) ? { kind: "promote", node: learner.id } : undefined;
};
