import { leavesOf } from "./actions";
import { isEnd, type End, type Step, type Wait } from "./decisions";
import { Model } from "./model";
import { next } from "./next";
import { remember } from "./reducer";
import { isRecoveryAsked } from "./rules/cluster/refounding";
import { INDEX_TO_COME } from "./rules/cluster/refounding-steps";
import { actionsOf, applyTo, entryOf } from "./table";
import type { Desired } from "./desired";
import { majority, nodeIn, viewOf, type Node, type View } from "./view";
import { WAITS } from "./waits";

export interface Forecast {
    /** Each decision, with the view just before it. */
    plan: { decision: Step | Wait; view: View }[];
    /** A Wait here means that what follows cannot be known yet. */
    end: { decision: End | Wait; view: View };
    /** Failures that the cluster tolerates at its weakest. -1 if service pauses; undefined if it never has a quorum. */
    weakest: number | undefined;
    /** The same, at the end. */
    final: number | undefined;
}

/** Far above any real plan: nine nodes are replaced in about a hundred steps. */
const MAX_DECISIONS = 1000;

/** The planner, run to its end against a model in which every step works and every node that can be reached comes up. */
export function forecast(start: View): Forecast {
    const desired = start.asked;
    const model = Model.from(start.observed);
    // Without a quorum nobody can tell whether auth is on. It is most likely as the spec has it.
    if (!start.quorum && start.nodes.some(({ hasData }) => hasData)) model.auth = desired.auth;
    const plan: Forecast["plan"] = [];
    const margins: number[] = [];

    for (let view = assumeTheWorst(start); plan.length < MAX_DECISIONS;) {
        const decision = next(view);
        const margin = view.quorum && Math.max(0, view.readyVoters.length - majority(view.voterCount));
        if (margin !== undefined) margins.push(margin);
        if (isEnd(decision) || (decision.kind === "wait" && !("node" in decision))) {
            const weakest = margins.length > 0 ? Math.min(...margins) : undefined;
            return { plan, end: { decision, view }, weakest, final: margin };
        }
        plan.push({ decision, view });

        let { observed, history } = view;
        if (decision.kind !== "wait") {
            const { pauses } = entryOf(decision).traits;
            const node = "node" in decision ? nodeIn(view, decision.node) : undefined;
            if (margin !== undefined && pauses === "cluster") margins.push(-1);
            if (margin !== undefined && pauses === "member" && node?.ready) margins.push(margin - 1);
            for (const action of actionsOf(decision, view)) applyTo(model, action);
            if (node && model.node(node.id).process?.memberId === undefined) bringUp(model, node.id, desired);
            history = remember(history, { type: "tried", step: decision, observed });
        } else if (WAITS[decision.for].assume === "silent" || staysAway(decision, view)) {
            history = remember(history, {
                type: "gave-up",
                decision,
                reason: silenceOf(nodeIn(view, decision.node)),
                observed,
            });
        } else if (WAITS[decision.for].assume === "serves") {
            assumeItComes(model, decision.node, desired);
        }
        model.elect();
        model.convert();
        observed = { ...model.observe(), holdsKeys: observed.holdsKeys };
        history = remember({ ...history, overdue: false }, { type: "observed", observed });
        view = assumeTheWorst(viewOf(observed, desired, history));
    }
    throw new Error(`The plan has no end after ${MAX_DECISIONS} steps. This is a bug in pulumi-etcd-cluster.`);
}

/** A node of a running cluster that cannot be reached now is unlikely to be reached by the run. */
function staysAway(wait: Wait & { node: string }, view: View): boolean {
    const { unreachable, failure } = nodeIn(view, wait.node);
    return view.established && unreachable !== undefined && !failure && WAITS[wait.for].blamesNode;
}

const silenceOf = ({ unreachable }: Node): string =>
    unreachable ? `it cannot be reached (${unreachable})` : "it does not answer";

/** Nobody can know whether a quorum will return. If a recovery is asked for, assume not, so the user sees its plan. */
function assumeTheWorst(view: View): View {
    if (view.quorum || !isRecoveryAsked(view)) return view;
    const nodes = view.observed.nodes.map((node) =>
        node.hasData ? { ...node, appliedIndex: node.appliedIndex ?? INDEX_TO_COME } : node,
    );
    return viewOf({ ...view.observed, nodes }, view.asked, { ...view.history, overdue: true });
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
    const current = { version, settings, trusts: authorities, lineage, ...leavesOf(desired) };
    if (node.unreachable && memberId) node.ticket = { kind: "sealed", ...current, handedOver: true };
    node.unreachable = node.fault = undefined;
    node.data = memberId;
    node.process = memberId ? { version: node.ticket?.version ?? version, health: "ready", memberId } : undefined;
}
