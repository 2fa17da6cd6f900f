// When a trial's faults come, and when they are lifted.
import type { Random } from "../simulation/random";
import type { Target } from "./points";

/** Where a process is held. `when` is "before" or "after". `actor` is empty for the run itself. */
export type Moment = Record<"when" | "step" | "action" | "node" | "actor", string> & {
    pid?: number;
    /** When the observation began that the process acts on. */
    observedAt: number;
};

export interface Timing {
    /** Of any fault but the first, it counts the points since the fault before it, or since the run began. */
    target: Target;
    /** It waits for the next run, which repairs what the earlier faults have left. */
    isInRepair?: boolean;
}

const LASTS_MS = [1500, 7000, undefined];

/** In milliseconds, and the same in every process. */
export const now = () => Number(process.hrtime.bigint() / 1_000_000n);

/** The faults that are still to come. */
export class Schedule<Strike extends Timing> {
    private readonly pending: Strike[];
    private readonly seen = new Set<string>();
    /** Undefined while no fault may come. */
    private passed: string[] | undefined;

    constructor(strikes: Strike[]) {
        this.pending = [...strikes];
    }

    get isOver() {
        return this.pending.length === 0;
    }

    beginRun() {
        this.seen.clear();
        this.passed = [];
    }

    endRun() {
        this.passed = undefined;
    }

    /** Returns whether it counts. An action that is tried again is no new point. */
    pass(point: string, node: string) {
        if (!this.passed || this.seen.has(`${point} ${node}`)) return false;
        this.seen.add(`${point} ${node}`);
        return this.passed.push(point) > 0;
    }

    takeDue() {
        return this.passed && this.pending[0]?.target.isDue(this.passed) ? this.take() : undefined;
    }

    take() {
        const strike = this.pending.shift()!;
        this.passed = this.passed && !this.isOver && !this.pending[0].isInRepair ? [] : undefined;
        return strike;
    }
}

/** The faults that last. */
export class Lasting {
    private readonly all: { lift: () => Promise<void>; outlastsRun: boolean }[] = [];

    constructor(private readonly random: Random) {}

    add(undo: () => Promise<void>, outlastsRun = false) {
        let lifting: Promise<void> | undefined;
        const lift = () => (clearTimeout(timer), (lifting ??= undo()));
        const lasts = this.random.pick(LASTS_MS);
        const timer = lasts && !outlastsRun ? setTimeout(lift, lasts) : undefined;
        this.all.push({ lift, outlastsRun });
    }

    /** A machine takes a while to come back, and the next run waits for that. */
    async liftAfterRun() {
        for (const { lift, outlastsRun } of this.all) if (!outlastsRun) await lift();
    }

    async liftAll() {
        for (const { lift } of this.all) await lift();
    }
}
