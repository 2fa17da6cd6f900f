// A keeper's duties. They are the rules of a converging run, held to the repairs that the keeper may make now.
import { isEnd, type Decision, type Step } from "../../decisions";
import { QUICK_CHANGE, type Table } from "../../entries";
import { isNoSpace } from "../../facts/alarms";
import type { Repair } from "../../desired";
import { canRemove } from "../../facts/stopping";
import type { Node, QuorumRule, View } from "../../view";
import { enableComparison, removeCorruptVoter, suspectsOf } from "../members/corruption";
import * as joining from "../members/joining";
import { rebuildVoter, removeDeadVoter } from "../members/leaving";
import { isFitToRestart } from "../operations/turns";
import { certificateHolders } from "../upkeep/certificates";
import { disarm } from "../upkeep/disarming";
import { defragmentNearQuota, defragmentOutgrown } from "../upkeep/space";
import type { KeeperDuty } from "../../../spec/parts/keeper";
import { joinsMembers } from "../../facts/keeping";
import { hasCorruptAlarm } from "./holds";

const REJOINS: readonly Step["kind"][] = ["remove", "abandon", "add", "join", "nudge", "promote"];

/** The repair that a step is part of. Each repair of each node has a back-off of its own. */
export function repairOf(step: Step, { learners }: View): Repair | undefined {
    if (!("node" in step)) return undefined;
    const { kind, node } = step;
    if (REJOINS.includes(kind) || (kind === "start" && learners.some(({ id }) => id === node)))
        return { kind: "rejoin", node };
    return kind === "start" || kind === "renew" || kind === "defragment" ? { kind, node } : undefined;
}

const has = ({ desired }: View, duty: KeeperDuty): boolean => desired.keeping?.duties.includes(duty) ?? false;

const isBackingOff = ({ desired }: View, kind: Repair["kind"], { id }: Node): boolean =>
    desired.keeping?.backingOff.some((repair) => repair.kind === kind && repair.node === id) ?? false;

/** A member keeps the CA, the names and the lifetime that it has. */
export const renew: QuorumRule = (view) => {
    const { desired, observed } = view;
    if (!has(view, "renew") || observed.signerFault !== undefined) return undefined;
    // If a member's certificates are unusable, a renewal may have caused it. So do not renew certificates that still work.
    const isAnyUnusable = certificateHolders(view).some(({ certificates }) => certificates?.state === "unusable");
    const needsIt = ({ certificates, done }: Node): boolean => {
        if (certificates?.state === "unusable") return !done?.includes("renew");
        return certificates?.state === "expired" || (certificates?.state === "due" && !isAnyUnusable);
    };
    const node = certificateHolders(view).find((holder) => {
        // A stopped member may be in a maintenance that cannot be read.
        if (!needsIt(holder) || isBackingOff(view, "renew", holder) || (hasCorruptAlarm(view) && !holder.running))
            return false;
        return holder.ticket?.signer === desired.authorities[0] && holder.ticket?.leaves === desired.leaves;
    });
    return node && { kind: "renew", node: node.id };
};

/**
 * Clears a CORRUPT alarm, under which etcd serves no keys. Maintenance records cannot be read then, so it acts only if
 * every voter serves.
 */
export const liftCorruption: QuorumRule = (view) => {
    if (!hasCorruptAlarm(view)) return undefined;
    const mayAct = has(view, "rebuild") && view.readyVoters.length === view.voterCount;
    return (mayAct ? (rebuildCorrupt(view) ?? disarm(view)) : undefined) ?? { kind: "blocked", code: "alarm" };
};

export const startStopped: QuorumRule = (view) => {
    const isStartable = (node: Node): boolean =>
        node.running === false && isFitToRestart(node) && !node.drift?.length && !node.failure && !node.inMaintenance;
    const voter = view.voters.find((node) => isStartable(node) && !isBackingOff(view, "start", node));
    return voter && has(view, "start") ? { kind: "start", node: voter.id, refresh: false } : undefined;
};

/** The gate after a start and a promotion. A keeper waits for no voter that it has not touched. */
export const awaitOwnVoters: QuorumRule = ({ voters }) => {
    const voter = voters.find(
        ({ ready, lostData, failure, starts, done }) =>
            !ready && !lostData && !failure && (starts ?? done?.includes("promote")),
    );
    return voter && { kind: "wait", for: "service", node: voter.id };
};

/** Limits rules to the nodes that may join now. */
function joins(...rules: QuorumRule[]): QuorumRule {
    return (view) => {
        if (!view.desired.keeping || !joinsMembers(view.desired.keeping)) return undefined;
        const learners = view.learners.filter((node) => !isBackingOff(view, "rejoin", node));
        const outsiders = view.outsiders.filter(
            (node) => node.wanted && !isBackingOff(view, "rejoin", node) && (!node.unreachable || node.isStranded),
        );
        const nodes = view.nodes.filter(({ wanted }) => wanted);
        const own = { ...view, nodes, learners, outsiders };
        return rules.reduce<Decision | undefined>((decision, rule) => decision ?? rule(own), undefined);
    };
}

const sealTickets: QuorumRule = ({ nodes }) => {
    const node = nodes.find(
        ({ ticket, hasData, running }) => ticket?.kind === "joining" && (hasData === true || !running),
    );
    return node && { kind: "seal", node: node.id };
};

/** Its record stays, since a keeper cannot sign a new one. */
const stopFailedJoiner: QuorumRule = ({ outsiders }) => {
    const node = outsiders.find(({ running, failure }) => running && failure?.during === "join");
    return node && { kind: "retire", node: node.id };
};

const withdrawStranded: QuorumRule = ({ learners }) => {
    const learner = learners.find(({ isStranded, starts }) => isStranded && !starts);
    return learner && { kind: "remove", node: learner.id };
};

const abandonStranded: QuorumRule = ({ outsiders }) => {
    const node = outsiders.find(({ isStranded, failure }) => isStranded && !failure);
    return node && { kind: "abandon", node: node.id };
};

export const settleJoins = joins(
    sealTickets,
    withdrawStranded,
    joining.withdrawLearners,
    stopFailedJoiner,
    joining.endAfterFailedJoin,
    joining.tendLearners,
);

export const grow = joins(abandonStranded, joining.addLearner, joining.promoteLearner);

export const removeEmptied: QuorumRule = (view) => {
    const emptied = view.voters.filter(
        (node) => node.lostData && !node.inMaintenance && !isBackingOff(view, "rejoin", node),
    );
    return has(view, "rejoin") ? removeDeadVoter({ ...view, voters: emptied }) : undefined;
};

/** A voter that runs on deleted files. */
export const rebuildEmptied: QuorumRule = (view) => {
    const isResting = view.readyVoters.some((node) => node.lostData && isBackingOff(view, "rejoin", node));
    return has(view, "rejoin") && !isResting ? rebuildVoter(view) : undefined;
};

export const removeStranded: QuorumRule = (view) => {
    const voter = view.voters.find(
        (node) => node.isStranded && !node.ready && !isBackingOff(view, "rejoin", node) && canRemove(view, node),
    );
    if (!voter || view.desired.keeping?.moveAfterMs === undefined) return undefined;
    // What Kubernetes has written on its pod may be stale, so one missed answer is not enough.
    const mayAnswer = voter.running === true && !voter.placing && !voter.failure;
    return mayAnswer ? { kind: "wait", for: "sign-of-life", node: voter.id } : { kind: "remove", node: voter.id };
};

/** With its duty off this still ends the run, since a corrupt leader would pass its data on to a joiner. */
export const rebuildCorrupt: QuorumRule = (view) => {
    const decision = enableComparison(view) ?? removeCorruptVoter(view);
    if (!decision || isEnd(decision) || decision.kind === "move-revision") return decision;
    const isResting = suspectsOf(view).suspects.some((node) => isBackingOff(view, "rejoin", node));
    return has(view, "rebuild") && !isResting ? decision : { kind: "done", code: "held", hold: "corrupt" };
};

/** Hides the databases that are not to be defragmented now, so that no leader hands over in vain. */
function defragments(rule: QuorumRule): QuorumRule {
    return (view) => {
        if (!has(view, "defragment")) return undefined;
        const readyVoters = view.readyVoters.map((node) =>
            isBackingOff(view, "defragment", node) ? { ...node, database: undefined } : node,
        );
        return rule({ ...view, readyVoters });
    };
}

export const makeRoom: QuorumRule = (view) => {
    const isFull = view.quorum.alarms.some(isNoSpace);
    return (isFull && has(view, "defragment") ? disarm(view) : undefined) ?? defragments(defragmentOutgrown)(view);
};

export const defragment = defragments(defragmentNearQuota);

declare module "../../decisions" {
    interface Steps {
        abandon: OnNode;
    }
    interface Actions {
        /** Has the driver give up the node's host and its volume, so that its next start is elsewhere. */
        abandon: OnNode;
    }
}

export const table: Table<"abandon", "abandon"> = {
    steps: {
        abandon: {
            traits: { ...QUICK_CHANGE, blamesNode: true },
            words: ({ node }) => `give up the host and the volume of ${node.name}`,
            actions: ({ node }) => [{ do: "abandon", node: node.id }],
        },
    },
    effects: {
        abandon(model, action) {
            const node = model.node(action.node);
            node.process = node.data = node.unreachable = node.isStranded = undefined;
        },
    },
};
