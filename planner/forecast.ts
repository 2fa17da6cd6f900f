import { actionsFor, leavesOf } from "./actions";
import { Model } from "./model";
import { next } from "./next";
import { isRecoveryAsked } from "./rules/cluster/refounding";
import type { Blocked, Desired, Done, Observed, ObservedNode, Step, Wait } from "./types";
import { majority, viewOf } from "./view";

export interface Planned {
    decision: Step | Wait;
    /** The cluster just before it. */
    observed: Observed;
}

export interface Forecast {
    plan: Planned[];
    /** A Wait here means that what follows cannot be known yet. */
    end: { decision: Done | Blocked | Wait; observed: Observed };
    /** Failures that the cluster tolerates at its weakest. -1 if service pauses; undefined if it never has a quorum. */
    weakest: number | undefined;
    /** The same, at the end. */
    final: number | undefined;
}

/** For a stopped survivor, which tells its index once the run has started it. */
export const INDEX_TO_COME = -1;
/** Far above any real plan: nine nodes are replaced in about a hundred steps. */
const MAX_DECISIONS = 1000;

/** The planner, run to its end against a model in which every step works and every wanted node comes up. */
export function forecast(start: Observed, desired: Desired): Forecast {
    const model = Model.from(start);
    // Without a quorum it cannot be told, and is most likely as the program has it.
    if (!start.quorum && start.nodes.some(({ hasData }) => hasData)) model.auth = desired.auth;
    const failures = new Map(start.nodes.map((node) => [node.id, node.failure]));
    const rollbacks = new Map(start.nodes.map((node) => [node.id, node.rolledBack]));
    const defragmented = new Set(start.nodes.filter((node) => node.defragmented).map(({ id }) => id));
    const plan: Planned[] = [];
    const margins: number[] = [];
    let observed = start;

    while (plan.length < MAX_DECISIONS) {
        // Whether a quorum comes back cannot be known. The user must see what happens if it does not.
        if (!observed.quorum && isRecoveryAsked(viewOf(observed, desired))) {
            const rank = (node: ObservedNode): ObservedNode =>
                node.hasData ? { ...node, appliedIndex: node.appliedIndex ?? INDEX_TO_COME } : node;
            observed = { ...observed, overdue: true, nodes: observed.nodes.map(rank) };
        }
        const decision = next(observed, desired);
        const margin = tolerance(observed, desired);
        if (margin !== undefined) margins.push(margin);
        if (
            decision.kind === "done" ||
            decision.kind === "blocked" ||
            (decision.kind === "wait" && !("node" in decision))
        ) {
            const weakest = margins.length > 0 ? Math.min(...margins) : undefined;
            return { plan, end: { decision, observed }, weakest, final: margin };
        }
        plan.push({ decision, observed });

        if (decision.kind !== "wait") {
            const pauses = decision.kind === "restart" || decision.kind === "reopen" || decision.kind === "defragment";
            if (pauses && isReady(observed, decision.node) && margin !== undefined) margins.push(margin - 1);
            if (decision.kind === "roll-back") rollbacks.set(decision.node, { ...decision.from, reason: "it failed" });
            if (decision.kind === "activate") failures.clear();
            if (decision.kind === "refound" && observed.quorum) margins.push(-1);
            if (decision.kind === "defragment") defragmented.add(decision.node);
            if (decision.kind === "add") for (const past of [defragmented, failures]) past.delete(decision.node);
            for (const action of actionsFor(decision, observed, desired)) model.apply(action);
            if ("node" in decision && model.node(decision.node).process?.memberId === undefined) {
                bringUp(model, decision.node, desired);
            }
        } else if (decision.for === "sign-of-life") {
            failures.set(decision.node, { during: "service", reason: "it does not answer" });
        } else if (!["proxy", "storage", "agreement"].includes(decision.for)) {
            assumeItComes(model, decision.node, desired);
        }
        model.elect();
        model.convert();
        const seen = model.observe();
        const withAttempts = (node: ObservedNode): ObservedNode => ({
            ...node,
            failure: node.health === "ready" ? undefined : failures.get(node.id),
            rolledBack: rollbacks.get(node.id),
            defragmented: defragmented.has(node.id),
        });
        observed = {
            ...seen,
            backedUp: observed.backedUp === true || decision.kind === "back-up",
            storeIsProven: observed.storeIsProven === true || decision.kind === "back-up",
            nodes: seen.nodes.map(withAttempts),
        };
    }
    throw new Error(`The plan has no end after ${MAX_DECISIONS} steps. This is a bug in pulumi-etcd-cluster.`);
}

function bringUp(model: Model, id: string, { settings, quota }: Desired): void {
    const { database, ticket } = model.node(id);
    if (database && ticket?.settings === settings) model.node(id).database = { ...database, quota };
    model.node(id).fault = undefined;
    // Once to read its disk, and once to catch up.
    model.advance(model.node(id));
    model.advance(model.node(id));
}

function assumeItComes(model: Model, id: string, desired: Desired): void {
    const { version, settings, authorities, lineage } = desired;
    const node = model.node(id);
    const memberId = model.memberOn(id)?.id;
    if (node.unreachable && memberId)
        node.ticket = {
            kind: "sealed",
            version,
            settings,
            trusts: authorities,
            lineage,
            ...leavesOf(desired),
            handedOver: true,
        };
    node.unreachable = node.fault = undefined;
    node.data = memberId;
    node.process = memberId ? { version: node.ticket?.version ?? version, health: "ready", memberId } : undefined;
}

function isReady(observed: Observed, id: string): boolean {
    return observed.nodes.some((node) => node.id === id && node.health === "ready");
}

function tolerance(observed: Observed, desired: Desired): number | undefined {
    const { readyVoters, voterCount } = viewOf(observed, desired);
    return observed.quorum && Math.max(0, readyVoters.length - majority(voterCount));
}
