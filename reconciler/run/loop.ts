import { messageOf } from "../../base/errors";
import { Unfit } from "../../drivers/errors";
import { isEnd, isStep, type End, type Step, type Wait } from "../../planner/decisions";
import type { History } from "../../planner/history";
import { next } from "../../planner/next";
import { remember } from "../../planner/reducer";
import { actionsOf, entryOf } from "../../planner/table";
import type { Desired } from "../../planner/desired";
import type { Observed } from "../../planner/observed";
import { isAtRest, viewOf, type View } from "../../planner/view";
import { beingPlaced } from "../../planner/waits";
import type { Timeouts } from "../../spec/parts/timeouts";
import type { Context } from "../context";
import { Fatal, type Failed, type Outcome } from "../outcome";
import type { Listener } from "../report/progress";
import { waitedInVain } from "../report/states";
import { AppliedIndexes } from "./applied-indexes";
import { Deadlines, type Subject } from "./deadlines";
import type { LockState, World } from "./world";

/** A keeper that waits for longer than this lets go of the lock. Any run can take over, as after a kill. */
const KEEPER_HOLDS_MS = 5000;
/** So does one that has held it for this long, between two steps. */
const KEEPER_TURN_MS = 15_000;

const CANCELLED: Failed = {
    kind: "failed",
    code: "cancelled",
    evidence: "The run was cancelled, and has stopped at a safe point",
};

export interface LoopOptions extends Pick<Context, "signal" | "cancel" | "explain" | "operation" | "beforeStep"> {
    timeouts: Timeouts;
    progress?: Listener;
}

/** Observes, locks, plans and takes one step, again and again, until the planner or a failure ends the run. */
export function runLoop(world: World, desired: Desired, options: LoopOptions): Promise<Outcome> {
    return new Loop(world, desired, options).run();
}

class Loop {
    private history: History = { nodes: {} };
    private readonly deadlines: Deadlines;
    private readonly logs = new Map<string, string[]>();
    private readonly indexes: AppliedIndexes;
    private readonly isEnding: boolean;
    private readonly isKeeping: boolean;
    private turnBegan = 0;
    private lastStepEnded = 0;
    private lockedAt = 0;
    private destroyBegan: number;
    private hasJustAcquired = false;
    private hasActed = false;
    private hasLookedAgain = false;

    constructor(
        private readonly world: World,
        private readonly desired: Desired,
        private readonly options: LoopOptions,
    ) {
        this.deadlines = new Deadlines(options.timeouts);
        this.indexes = new AppliedIndexes(world, desired);
        this.isEnding = desired.intent === "destroy";
        this.isKeeping = desired.intent === "keep";
        this.destroyBegan = world.now();
    }

    async run(): Promise<Outcome> {
        for (;;) {
            this.options.signal?.throwIfAborted();
            const view = await this.observe();
            const end = await this.turn(view);
            if (end && !(await this.hasJustElected(end))) return { ...end, view, logs: Object.fromEntries(this.logs) };
        }
    }

    private async observe(): Promise<View> {
        this.turnBegan = this.world.now();
        if (this.isEnding && this.turnBegan - this.destroyBegan > this.options.timeouts.destroy) this.setOverdue(true);
        const seen = await this.world.observe();
        this.history = remember(this.history, { type: "observed", observed: seen });
        if (this.options.operation?.windDown?.aborted) this.history = { ...this.history, isWindingDown: true };
        const observed = await this.indexes.complete(seen, this.history);
        await this.keepLogsOfFailed(observed);
        return viewOf(observed, this.desired, this.history);
    }

    /** Returns how the run ends, if it does. */
    private async turn(view: View): Promise<End | Failed | undefined> {
        if (this.options.cancel?.aborted && (!this.hasActed || isAtRest(view)) && !isEnd(next(view))) return CANCELLED;
        // A keeper locks only to take a step, so one that has nothing to do writes nothing and holds up nobody.
        const needsLock = view.quorum && (!this.isKeeping || isStep(next(view)));
        const lock = needsLock ? await this.world.lock() : "held";
        if (lock !== "held") {
            const failure = await this.awaitLock(lock);
            // Time spent behind another run does not count against a destroy.
            this.destroyBegan += this.world.now() - this.turnBegan;
            return failure;
        }
        if (view.quorum) this.hasJustAcquired = false;
        if (view.quorum && !this.isEnding) this.setOverdue(false);

        const decision = next(view);
        if (isEnd(decision)) return decision;
        this.options.progress?.deciding(decision, view);
        const failure = await (decision.kind === "wait" ? this.wait(decision, view) : this.take(decision, view));
        if (this.isKeeping && needsLock) await this.letOthersIn(decision);
        // The time that a snapshot takes does not count against a destroy.
        if (decision.kind === "back-up") this.destroyBegan = this.world.now();
        return failure;
    }

    /** An election that ends during a look shows a leader and no quorum, just as members that shut us out do. */
    private async hasJustElected({ code }: End | Failed): Promise<boolean> {
        if (code !== "shut-out" || this.hasLookedAgain) return false;
        this.hasLookedAgain = true;
        return (await this.world.observe()).quorum !== undefined;
    }

    private async awaitLock(lock: Exclude<LockState, "held">): Promise<Failed | undefined> {
        // A lock that is acquired again and again, and never found to be held, is as good as refused.
        const isFirstTry = lock === "acquired" && !this.hasJustAcquired;
        this.hasJustAcquired = lock === "acquired";
        this.lockedAt = this.world.now();
        if (isFirstTry) return undefined;
        const waitingFor = lock === "acquired" ? "it was lost again each time that it was taken" : lock.waitingFor;
        this.options.progress?.say(`waiting for the lock: ${waitingFor}`);
        const limit = await this.pause({ kind: "lock" });
        if (!limit) return undefined;
        const evidence = `Could not take the cluster's lock in ${limit}: ${waitingFor}`;
        return { kind: "failed", code: "lock-timeout", evidence };
    }

    /** A row of long steps, such as defragmenting every member, must not keep a run out. A node that is starting comes first. */
    private async letOthersIn(decision: Step | Wait): Promise<void> {
        const isStarting = decision.kind === "wait" || entryOf(decision).traits.starts !== false;
        if (isStarting || this.world.now() - this.lockedAt < KEEPER_TURN_MS) return;
        await this.world.unlock?.();
        await this.world.pause(2 * this.deadlines.pauseFor({ kind: "lock" }));
    }

    private async wait(wait: Wait, view: View): Promise<Failed | undefined> {
        if (this.isKeeping && this.world.now() - this.lastStepEnded > KEEPER_HOLDS_MS) await this.world.unlock?.();
        if (wait.for === "catch-up") this.deadlines.extendIfMoving(wait, view.observed);
        const limit = await this.pause(wait, beingPlaced(wait, view) !== undefined);
        return limit ? this.giveUp(wait, view, waitedInVain(wait, view, limit)) : undefined;
    }

    private async take(step: Step, view: View): Promise<Failed | undefined> {
        await this.options.beforeStep?.(step, view);
        this.hasActed ||= step.kind !== "back-up";
        const failure = await this.perform(step, view);
        this.lastStepEnded = this.world.now();
        const cause = failure?.cause;
        if (cause instanceof Fatal) return { kind: "failed", code: cause.code, evidence: cause.message };
        const error = failure && (this.options.explain ?? messageOf)(cause);
        this.history = remember(this.history, { type: "tried", step, error, observed: view.observed });
        if (error === undefined) {
            this.options.progress?.completed(step);
            const undone = this.deadlines.completed(step);
            return undone ? this.giveUp(step, view, undone) : undefined;
        }
        if (cause instanceof Unfit) return this.giveUp(step, view, error);
        // The step may have taken effect despite the error. The next observation tells.
        this.options.progress?.refused(error);
        const limit = await this.pause(step);
        return limit
            ? this.giveUp(step, view, `it was tried for ${limit}, and the last answer was: ${error}`)
            : undefined;
    }

    /** Returns the error that cut the step short. */
    private async perform(step: Step, view: View): Promise<{ cause: unknown } | undefined> {
        for (const action of actionsOf(step, view)) {
            this.options.signal?.throwIfAborted();
            try {
                await this.world.act(action);
            } catch (cause) {
                return { cause };
            }
        }
        return undefined;
    }

    private async pause(subject: Subject, isPlacing = false): Promise<string | undefined> {
        await this.world.pause(this.deadlines.pauseFor(subject));
        const elapsed = this.world.now() - this.turnBegan;
        if (isPlacing && this.deadlines.spendPlacing(subject, elapsed)) return undefined;
        return this.deadlines.spend(subject, elapsed);
    }

    /** The run goes on if giving up tells the planner something new. A destroy first stops waiting for an orderly exit. */
    private giveUp(decision: Step | Wait, { observed }: View, reason: string): Failed | undefined {
        const before = this.history;
        if (this.isEnding && !before.overdue) this.setOverdue(true);
        else this.history = remember(before, { type: "gave-up", decision, reason, observed });
        return this.history === before ? { kind: "failed", code: "gave-up", decision, evidence: reason } : undefined;
    }

    private setOverdue(overdue: boolean): void {
        this.history = { ...this.history, overdue };
    }

    /** Logs are read at once, because a removal or a rollback adds lines that hide the cause. */
    private async keepLogsOfFailed({ nodes }: Observed): Promise<void> {
        for (const { id } of nodes) {
            const { failure, rolledBack } = this.history.nodes[id] ?? {};
            if (!failure && !rolledBack) this.logs.delete(id);
            else if (!this.logs.has(id)) this.logs.set(id, await this.world.readLog(id));
        }
    }
}
