import { BLAMELESS_WAITS, type Observed, type ObservedNode, type Step, type Wait } from "./types";
import { runsWrongProgram } from "./view";
import { wrongProgram } from "../dynamic-providers/words/blocked";

type Failure = NonNullable<ObservedNode["failure"]>;

interface Starts {
    count: number;
    during: Failure["during"];
    error?: string;
    /** The last start was on the node's old ticket, and one on the program's is still to come. */
    provisional: boolean;
}

/** A joiner's first start can fail because the peer it asks has not applied the add yet. */
const STARTS_PER_NODE = 3;

/**
 * What this run has tried. Observing cannot tell a node that is stopped from one that cannot start, so this is laid
 * over each observation, and the planner stays a function of what it is shown.
 */
export class Attempts {
    overdue = false;
    private backedUp = false;
    private storeIsProven = false;
    private readonly renewed = new Set<string>();
    private readonly starts = new Map<string, Starts>();
    private readonly failures = new Map<string, Failure>();
    private readonly rollbacks = new Map<string, ObservedNode["rolledBack"]>();
    private readonly restoring = new Set<string>();
    private readonly defragmented = new Set<string>();

    overlay(observed: Observed): Observed {
        const nodes = observed.nodes.map((node) => {
            this.notice(node);
            const { id } = node;
            const past = {
                rolledBack: this.rollbacks.get(id),
                defragmented: this.defragmented.has(id),
                renewed: this.renewed.has(id),
            };
            return { ...node, ...past, starting: this.starts.has(id), failure: this.failures.get(id) };
        });
        return {
            ...observed,
            nodes,
            overdue: this.overdue,
            backedUp: this.backedUp,
            storeIsProven: this.storeIsProven,
        };
    }

    tried(step: Step, observed: Observed, error?: string): void {
        if (!("node" in step)) return;
        const { node } = step;
        // What a restore brings is in a snapshot already, and a recovery has taken one.
        if ((step.kind === "back-up" || step.kind === "activate") && error === undefined) this.backedUp = true;
        if (step.kind === "back-up" && error === undefined) this.storeIsProven = true;
        if (step.kind === "renew" && error === undefined) this.renewed.add(node);
        if (step.kind === "refound" && error === undefined) {
            // All of it was of the old cluster.
            for (const past of [this.starts, this.failures, this.rollbacks, this.defragmented]) past.clear();
            this.overdue = false;
        }
        // Under heavy writes a database is past the threshold again before the others have had their turn.
        if (step.kind === "defragment" && error === undefined) this.defragmented.add(node);
        if (step.kind === "add") this.defragmented.delete(node);
        if (step.kind === "roll-back") {
            const { version, settings } = step.from;
            const reason = this.failures.get(node)?.reason ?? "it runs, but does not serve";
            this.rollbacks.set(node, { version, settings, reason });
            // Until the earlier ticket is seen to be there, this step is tried again and no other.
            if (error !== undefined && step.written) {
                this.restoring.add(node);
                return;
            }
        }
        this.restoring.delete(node);
        if (["restart", "reopen", "roll-back", "renew"].includes(step.kind)) this.overdue = false;
        if (["restart", "reopen", "roll-back", "add"].includes(step.kind)) {
            // Each gives the node a fresh chance, but a join is tried only so often.
            if (this.starts.get(node)?.during === "service") this.starts.delete(node);
            if (this.failures.get(node)?.during === "service") this.failures.delete(node);
        }
        if (["found", "join", "start", "restart", "reopen", "roll-back", "activate"].includes(step.kind)) {
            const count = (this.starts.get(node)?.count ?? 0) + 1;
            this.starts.set(node, {
                count,
                during: phaseOf(step, observed),
                error,
                provisional: step.kind === "start" && !observed.quorum && count === 1,
            });
        }
    }

    /** Returns false if giving up tells the planner nothing new, so that the run must end. */
    giveUp(decision: Step | Wait, observed: Observed, reason: string): boolean {
        if (decision.kind === "wait" && !("node" in decision)) {
            this.overdue = true;
            return true;
        }
        const blamesNode =
            decision.kind === "wait"
                ? !BLAMELESS_WAITS.some((kind) => kind === decision.for)
                : ["found", "add", "join", "nudge", "promote", "start"].includes(decision.kind);
        if (!blamesNode || !("node" in decision) || this.failures.has(decision.node)) return false;
        this.failures.set(decision.node, { during: phaseOf(decision, observed), reason });
        return true;
    }

    private notice(node: ObservedNode): void {
        const { id, health, running, unreachable, problem } = node;
        if (node.ticket && !node.ticket.previous && this.restoring.delete(id)) {
            this.starts.delete(id);
            this.failures.delete(id);
        }
        const starts = this.starts.get(id);
        if (starts?.during === "join" && runsWrongProgram(node)) {
            this.failures.set(id, { during: "join", reason: wrongProgram(node) });
        } else if (health === "ready") {
            this.starts.delete(id);
            if (this.failures.get(id)?.during === "service") this.failures.delete(id);
        } else if (starts && !running && !unreachable && !this.failures.has(id)) {
            if (starts.count < STARTS_PER_NODE && (!problem?.lasting || starts.provisional)) return;
            const reason =
                starts.error ?? problem?.reason ?? `etcd was started ${starts.count} times, and exited each time`;
            this.failures.set(id, { during: starts.during, reason: `it cannot start: ${reason}` });
        }
    }
}

function phaseOf(decision: (Step | Wait) & { node: string }, { quorum }: Observed): Failure["during"] {
    if (!quorum) return decision.kind === "found" ? "join" : "service";
    return quorum.members.some(({ node, isLearner }) => node === decision.node && !isLearner) ? "service" : "join";
}
