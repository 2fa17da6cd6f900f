import type { Step, Wait } from "../../planner/decisions";
import type { Observed } from "../../planner/observed";
import { WAITS } from "../../planner/waits";
import type { Timeouts } from "../../spec/parts/timeouts";

const LOCK_POLL_MS = 500;
/** A step that is done this often in one run is being undone by something else. */
const MAX_REPEATS = 20;

export type Subject = Step | Wait | { kind: "lock" };

/** The time spent on each thing since the run last made progress. */
export class Deadlines {
    private readonly spent = new Map<string, number>();
    private readonly placing = new Map<string, number>();
    private readonly repeats = new Map<string, number>();

    private readonly joins = new Map<string, { index: number; extendedBy: number }>();

    constructor(private readonly timeouts: Timeouts) {}

    /** How long to pause before the next try. Pauses start short, since most waits end soon. */
    pauseFor(subject: Subject): number {
        if (subject.kind === "lock") return LOCK_POLL_MS;
        const extendedBy =
            "for" in subject && subject.for === "catch-up" ? this.joins.get(subject.node)?.extendedBy : 0;
        const key = keyOf(subject);
        const spent = (this.spent.get(key) ?? 0) + (this.placing.get(key) ?? 0) + (extendedBy ?? 0);
        return Math.min(500, Math.max(5, Math.min(60, spent / 10), spent / 100));
    }

    /** Restarts the timeout of a learner that has made progress, by up to `joinExtension` in all. */
    extendIfMoving(wait: Wait & { node: string }, { nodes }: Observed): void {
        const { receiving, appliedIndex = 0 } = nodes.find(({ id }) => id === wait.node) ?? {};
        const { index, extendedBy } = this.joins.get(wait.node) ?? { index: 0, extendedBy: 0 };
        const spent = this.spent.get(keyOf(wait)) ?? 0;
        if (!(receiving === true || appliedIndex > index) || extendedBy + spent > this.timeouts.joinExtension) return;
        this.joins.set(wait.node, { index: Math.max(index, appliedIndex), extendedBy: extendedBy + spent });
        this.spent.set(keyOf(wait), 0);
    }

    /** Notes time in which the awaited node was being placed. False once `timeouts.place` is used up. */
    spendPlacing(subject: Subject, milliseconds: number): boolean {
        const spent = (this.placing.get(keyOf(subject)) ?? 0) + milliseconds;
        this.placing.set(keyOf(subject), spent);
        return spent <= this.timeouts.place;
    }

    /** Adds to the time spent on the subject. Once its time is up, returns the limit in words. */
    spend(subject: Subject, milliseconds: number): string | undefined {
        const spent = (this.spent.get(keyOf(subject)) ?? 0) + milliseconds;
        this.spent.set(keyOf(subject), spent);
        const { timeout, share = 1, atMostMs = Infinity } = limitOf(subject);
        const limit = Math.min(this.timeouts[timeout] * share, atMostMs);
        if (spent < limit) return undefined;
        this.spent.delete(keyOf(subject));
        return `${limit / 1000} s${limit < atMostMs ? ` (\`timeouts.${timeout}\`)` : ""}`;
    }

    /** Notes that the run has made progress. If the step is being repeated without end, returns that in words. */
    completed(step: Step): string | undefined {
        this.spent.clear();
        this.placing.clear();
        const repeats = (this.repeats.get(keyOf(step)) ?? 0) + 1;
        this.repeats.set(keyOf(step), repeats);
        return repeats < MAX_REPEATS ? undefined : `it was done ${repeats} times, and something undid it each time`;
    }
}

function keyOf(subject: Subject): string {
    return [subject.kind, "for" in subject ? subject.for : "", "node" in subject ? subject.node : ""].join(" ");
}

function limitOf(subject: Subject): (typeof WAITS)["quorum"]["limit"] {
    return subject.kind === "wait"
        ? WAITS[subject.for].limit
        : { timeout: subject.kind === "lock" ? "lock" : "change" };
}
