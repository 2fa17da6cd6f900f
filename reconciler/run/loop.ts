import { Unfit } from "../../drivers/driver";
import { messageOf } from "../../base/errors";
import { actionsFor } from "../../planner/actions";
import { next } from "../../planner/next";
import type { Desired, Done, Observed, Step, Wait } from "../../planner/types";
import { Attempts } from "../../planner/reducer";
import { Deadlines, type Subject } from "./deadlines";
import { diagnose, lockTimeout, stepFailure, waitedInVain } from "../../dynamic-providers/words/blocked";
import type { Progress } from "../report/progress";
import type { Timeouts } from "../../spec/timeouts";
import { Fatal, type World } from "./world";

export interface LoopOptions {
    timeouts: Timeouts;
    progress?: Progress;
    signal?: AbortSignal;
}

export interface Outcome extends Done {
    observed: Observed;
}

/** Observe, plan, lock, carry out one step, and again, until the planner is done or blocked. */
export function converge(world: World, desired: Desired, options: LoopOptions): Promise<Outcome> {
    return new Loop(world, desired, options).run();
}

class Loop {
    private readonly attempts = new Attempts();
    private readonly deadlines: Deadlines;
    private readonly logs = new Map<string, string[]>();
    private readonly indexes = new Map<string, number | undefined>();
    private readonly isEnding: boolean;
    private turnBegan = 0;
    private hasJustAcquired = false;

    constructor(
        private readonly world: World,
        private readonly desired: Desired,
        private readonly options: LoopOptions,
    ) {
        this.deadlines = new Deadlines(options.timeouts);
        this.isEnding = desired.intent === "destroy";
    }

    async run(): Promise<Outcome> {
        const { world, desired, attempts } = this;
        let destroyBegan = world.now();
        for (;;) {
            this.options.signal?.throwIfAborted();
            this.turnBegan = world.now();
            if (this.isEnding && this.turnBegan - destroyBegan > this.options.timeouts.destroy) attempts.overdue = true;
            const observed = await this.withIndexesOfStopped(attempts.overlay(await world.observe()));
            await this.keepLogsOfFailed(observed);

            if (observed.quorum && !(await this.holdLock())) {
                // Time spent behind another run does not count against a destroy.
                destroyBegan += world.now() - this.turnBegan;
                continue;
            }
            if (observed.quorum && !this.isEnding) attempts.overdue = false;

            const decision = next(observed, desired);
            if (decision.kind === "done") return { ...decision, observed };
            if (decision.kind === "blocked") throw new Error(diagnose(decision, observed, desired, this.logs));
            this.options.progress?.deciding(decision, observed);
            await (decision.kind === "wait" ? this.wait(decision, observed) : this.take(decision, observed));
            if (decision.kind === "back-up") destroyBegan = world.now();
        }
    }

    private async holdLock(): Promise<boolean> {
        const lock = await this.world.lock();
        // A lock that is acquired again and again, and never found to be held, is as good as refused.
        const isFirstTry = lock === "acquired" && !this.hasJustAcquired;
        this.hasJustAcquired = lock === "acquired";
        if (lock === "held" || isFirstTry) return lock === "held";
        const waitingFor = lock === "acquired" ? "it was lost again each time that it was taken" : lock.waitingFor;
        this.options.progress?.say(`waiting for the lock: ${waitingFor}`);
        const limit = await this.pause({ kind: "lock" });
        if (limit) throw new Error(lockTimeout(limit, waitingFor));
        return false;
    }

    private async wait(wait: Wait, observed: Observed): Promise<void> {
        if (wait.for === "catch-up") this.deadlines.extendIfMoving(wait, observed);
        const limit = await this.pause(wait);
        if (limit) this.giveUp(wait, observed, waitedInVain(wait, observed, limit));
    }

    private async take(step: Step, observed: Observed): Promise<void> {
        const failure = await this.perform(step, observed);
        const error = failure && messageOf(failure.cause);
        this.attempts.tried(step, observed, error);
        if (error === undefined) {
            this.options.progress?.completed(step);
            const undone = this.deadlines.completed(step);
            if (undone) this.giveUp(step, observed, undone);
            return;
        }
        if (failure?.cause instanceof Unfit) {
            this.giveUp(step, observed, error);
            return;
        }
        // It may have applied all the same. The next observation tells.
        this.options.progress?.refused(error);
        const limit = await this.pause(step);
        if (limit) this.giveUp(step, observed, `it was tried for ${limit}, and the last answer was: ${error}`);
    }

    /** Returns the error that cut the step short. */
    private async perform(step: Step, observed: Observed): Promise<{ cause: unknown } | undefined> {
        for (const action of actionsFor(step, observed, this.desired)) {
            this.options.signal?.throwIfAborted();
            try {
                await this.world.act(action);
            } catch (cause) {
                if (cause instanceof Fatal) throw new Error(cause.message);
                return { cause };
            }
        }
        return undefined;
    }

    private async pause(subject: Subject): Promise<string | undefined> {
        await this.world.pause(this.deadlines.pauseFor(subject));
        return this.deadlines.spend(subject, this.world.now() - this.turnBegan);
    }

    private giveUp(decision: Step | Wait, observed: Observed, reason: string): void {
        if (this.isEnding && !this.attempts.overdue) this.attempts.overdue = true;
        else if (!this.attempts.giveUp(decision, observed, reason)) {
            throw new Error(stepFailure(decision, observed, this.desired, reason));
        }
    }

    /** It can take a download, so only for those that will not be started to tell it themselves. */
    private async withIndexesOfStopped(observed: Observed): Promise<Observed> {
        if (observed.quorum) {
            this.indexes.clear();
            return observed;
        }
        const { backup, ifKeysAtEnd } = this.desired;
        const needsSource = this.isEnding && (backup === true || ifKeysAtEnd === "save") && !observed.backedUp;
        const nodes = [];
        for (const node of observed.nodes) {
            const { id, hasData, running, failure, ticket } = node;
            // An index only rises, so the last that was seen stands in for an answer that is late.
            if (node.appliedIndex !== undefined) this.indexes.set(id, node.appliedIndex);
            const matters = failure !== undefined || needsSource;
            if (matters && hasData && !running && !ticket?.released && !this.indexes.has(id))
                this.indexes.set(id, await this.world.readAppliedIndex(id));
            nodes.push({ ...node, appliedIndex: hasData ? this.indexes.get(id) : undefined });
        }
        return { ...observed, nodes };
    }

    /** Read now, because a removal or a rollback adds lines that hide the cause. */
    private async keepLogsOfFailed({ nodes }: Observed): Promise<void> {
        for (const { id, failure, rolledBack } of nodes) {
            if (!failure && !rolledBack) this.logs.delete(id);
            else if (!this.logs.has(id)) this.logs.set(id, await this.world.readLog(id));
        }
    }
}
