import { isDeepStrictEqual } from "node:util";
import { describe, isBookkeeping } from "../../planner/table";
import { forecast } from "../../planner/forecast";
import type { Desired, Observed, Step, Wait } from "../../planner/types";

/** The status line: the step, its number, and how far its node has come. */
export class Progress {
    private taken = 0;
    private total = 0;
    private ahead: (Step | Wait)[] = [];
    /** Of the step that is under way, or whose gate is. */
    private current: { text: string; completed: boolean } | undefined;
    private refusal = "";
    private line = "";

    constructor(
        private readonly desired: Desired,
        private readonly report: (line: string) => void,
    ) {}

    deciding(decision: Step | Wait, observed: Observed): void {
        if (isBookkeeping(decision)) return;
        const text = describe(decision, observed, this.desired);
        if (decision.kind === "wait") {
            const node = observed.nodes.find(({ id }) => "node" in decision && id === decision.node);
            const detail = node?.unreachable ?? node?.progress;
            this.say(`${this.current ? this.number() : ""}${text}${detail ? `: ${detail}` : ""}`);
            return;
        }
        if (this.current?.text !== text || this.current.completed) {
            // A forecast takes as long as a step, so it stands while the run keeps to it.
            if (!isDeepStrictEqual(this.ahead[0], decision)) {
                const left = forecast(observed, this.desired).plan.map((planned) => planned.decision);
                this.ahead = left.filter((step) => step.kind !== "wait" && !isBookkeeping(step));
            }
            this.total = this.taken + this.ahead.length;
            this.ahead.shift();
            this.taken++;
            this.current = { text, completed: false };
            this.refusal = "";
        }
        this.say(`${this.number()}${text}${this.refusal}`);
    }

    completed(step: Step): void {
        if (this.current && !isBookkeeping(step)) this.current.completed = true;
    }

    refused(error: string): void {
        this.refusal = error.includes("unhealthy cluster")
            ? " (etcd allows it once its voters have been connected for 5 s)"
            : ` (trying again after: ${error})`;
    }

    say(line: string): void {
        if (line !== this.line) this.report(line);
        this.line = line;
    }

    private number(): string {
        return `step ${this.taken} of ${this.total}: `;
    }
}
