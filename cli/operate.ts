// Runs an operator's intent through the reconciler: the plan, the question, the run, and its outcome in words.
import { explainBlock } from "../dynamic-providers/words/blocked";
import { explainOutcome } from "../dynamic-providers/words/outcome";
import { explainRejection } from "../dynamic-providers/words/rejected";
import { forecast } from "../planner/forecast";
import type { OperatorIntent } from "../planner/desired";
import { viewOf } from "../planner/view";
import type { Operation } from "../reconciler/context";
import { reconcile } from "../reconciler/reconcile";
import { planText } from "../reconciler/report/plan-text";
import { desiredOf } from "../reconciler/run/job";
import type { NodeSpec } from "../spec/node-spec";
import type { Spec } from "../spec/spec";
import { Exit, EXIT } from "./exit";
import { ownAmong, type Look, type Session } from "./session";

export interface Request {
    intent: OperatorIntent;
    /** Chooses the members, or throws. */
    targets(look: Look): NodeSpec[] | Promise<NodeSpec[]>;
    details?: Pick<Operation, "until" | "by" | "command">;
    /** Comes before the steps. */
    preface?: string;
}

/** Returns the members that it has acted on. Throws unless the run has finished. */
export async function operate(session: Session, request: Request): Promise<NodeSpec[]> {
    const { kit, terminal } = session;
    const { nodes, targets, observed } = await session.looking(async (look) => ({
        ...look,
        targets: await request.targets(look),
    }));
    // `recover` and `pruneAfter` are requests to a stack's run. An operator's command must not carry them out.
    const spec: Spec = { ...kit.spec, nodes: ownAmong(nodes), recover: undefined, pruneAfterMs: undefined };
    const interrupt = new AbortController();
    const operation = { ...request.details, nodes: targets.map(({ id }) => id), windDown: interrupt.signal };
    const context = { ...session.context, operation, intent: request.intent };

    // An old kit's description of a node would make it look outdated. The run itself has the newest.
    const isAsInKit = spec.nodes.every((node) =>
        kit.spec.nodes.some((old) => JSON.stringify(old) === JSON.stringify(node)),
    );
    const seen = isAsInKit ? observed : await session.watching(async (look) => (await look()).observed, spec.nodes);
    const outlook = forecast(viewOf(seen, desiredOf(spec, kit.status, context)));
    const { decision, view } = outlook.end;
    if (decision.kind === "rejected") throw new Error(explainRejection(decision, view));
    // A member that cannot come back must still leave its maintenance, or no run could repair or replace it.
    const endsMaintenance = outlook.plan.some((step) => step.decision.kind === "end-maintenance");
    if (decision.kind === "blocked" && !endsMaintenance) throw new Error(explainBlock(decision, view));
    const plan = planText(outlook);
    if (plan) await terminal.confirm([request.preface, plan].filter(Boolean).join("\n"));
    else return targets;

    const windDown = (): void => {
        terminal.say("Stopping once this member is back. Press Ctrl-C again to stop at once, which may leave it down.");
        interrupt.abort();
    };
    process.once("SIGINT", windDown);
    const { outcome } = await reconcile(spec, kit.status, context).finally(() => process.off("SIGINT", windDown));
    if (outcome.kind !== "done") throw new Error(explainOutcome(outcome));
    const left = outcome.view.nodes.filter(
        ({ id, wasServing }) => operation.nodes.includes(id) && wasServing === undefined,
    );
    if (interrupt.signal.aborted && left.length > 0 && targets.length > 1)
        throw new Exit(
            EXIT.interrupted,
            `Interrupted. These have not had their turn: ${left.map(({ name }) => name).join(", ")}.`,
        );
    return targets;
}
