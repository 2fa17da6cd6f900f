// Updates a run's history after each event. The loop and the forecast both do so with `remember`.
import type { Step, Wait } from "./decisions";
import { whyUnreachable } from "./facts/guard";
import { STARTS_PER_NODE, withFreshChance, withFreshStart, withNode, type Failure, type History } from "./history";
import { entryOf } from "./table";
import type { Observed, ObservedNode } from "./observed";
import { runsWrongProgram, wrongProgram } from "./view";
import { WAITS } from "./waits";

export type Happening = { observed: Observed } & (
    | { type: "observed" }
    | { type: "tried"; step: Step; error?: string }
    | { type: "gave-up"; decision: Step | Wait; reason: string }
);

/** Returns the same object if nothing was learnt. After `gave-up`, that means that the run must end. */
export function remember(history: History, happening: Happening): History {
    const { observed } = happening;
    if (happening.type === "observed") return observed.nodes.reduce(afterSeeing, history);
    if (happening.type === "tried") return afterTrying(history, happening.step, observed, happening.error);

    const { decision, reason } = happening;
    if (!("node" in decision)) return decision.kind === "wait" ? { ...history, overdue: true } : history;
    const { blamesNode } = decision.kind === "wait" ? WAITS[decision.for] : entryOf(decision).traits;
    if (!blamesNode || history.nodes[decision.node]?.failure) return history;
    return withNode(history, decision.node, { failure: { during: stageOf(decision, observed), reason } });
}

function afterTrying(before: History, step: Step, observed: Observed, error: string | undefined): History {
    const entry = entryOf(step);
    let history = entry.remember?.(before, step, error === undefined, error) ?? before;
    if (!("node" in step) || (step.kind === "roll-back" && history.nodes[step.node]?.isRollingBack)) return history;

    const { node } = step;
    if (entry.traits.starts === "afresh") history = withFreshStart(history, node);
    const { starts, done = [] } = history.nodes[node] ?? {};
    const count = (starts?.count ?? 0) + 1;
    const isProvisional = step.kind === "start" && !observed.quorum && count === 1;
    return withNode(history, node, {
        isRollingBack: false,
        done: error === undefined ? [...done, step.kind] : done,
        starts: entry.traits.starts ? { step, error, count, during: stageOf(step, observed), isProvisional } : starts,
    });
}

function afterSeeing(history: History, node: ObservedNode): History {
    const { id, ticket, health, running, problem } = node;
    const { starts, failure, isRollingBack } = history.nodes[id] ?? {};
    if (isRollingBack && ticket && !ticket.previous)
        return withNode(history, id, { isRollingBack: false, starts: undefined, failure: undefined });
    if (starts?.during === "join" && runsWrongProgram(node))
        return withNode(history, id, { failure: { during: "join", reason: wrongProgram(node) } });
    if (health === "ready")
        return starts || failure ? withNode(withFreshChance(history, id), id, { starts: undefined }) : history;

    if (!starts || running || whyUnreachable(node) || failure) return history;
    if (starts.count < STARTS_PER_NODE && (!problem?.lasting || starts.isProvisional)) return history;
    const reason = starts.error ?? problem?.reason ?? `etcd was started ${starts.count} times, and exited each time`;
    return withNode(history, id, { failure: { during: starts.during, reason: `it cannot start: ${reason}` } });
}

function stageOf(decision: (Step | Wait) & { node: string }, { quorum }: Observed): Failure["during"] {
    if (!quorum) return decision.kind === "found" ? "join" : "service";
    return quorum.members.some(({ node, isLearner }) => node === decision.node && !isLearner) ? "service" : "join";
}
