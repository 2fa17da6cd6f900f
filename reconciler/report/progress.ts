import { isDeepStrictEqual } from "node:util";
import type { Step, Wait } from "../../planner/decisions";
import { forecast } from "../../planner/forecast";
import { isShown, wordsOf } from "../../planner/table";
import type { View } from "../../planner/view";
import { beingPlaced } from "../../planner/waits";

/** Hears what the loop does. */
export type Listener = Pick<Progress, "deciding" | "completed" | "refused" | "say">;

/** The status line: the step, its number, and how far its node has come. */
export class Progress {
    private taken = 0;
    private total = 0;
    private ahead: (Step | Wait)[] = [];
    /** The step that is under way, or whose gate is being awaited. */
    private current: { text: string; completed: boolean } | undefined;
    private refusal = "";
    private line = "";

    constructor(private readonly report: (line: string) => void) {}

    deciding(decision: Step | Wait, view: View): void {
        const placed = placingLine(decision, view);
        if (placed) this.say(`${this.current ? this.number() : ""}${placed}`);
        if (placed || !isShown(decision)) return;
        const text = wordsOf(decision, view);
        if (decision.kind === "wait") {
            const node = view.nodes.find(({ id }) => "node" in decision && id === decision.node);
            const detail = node?.unreachable ?? node?.progress;
            this.say(`${this.current ? this.number() : ""}${text}${detail ? `: ${detail}` : ""}`);
            return;
        }
        if (this.current?.text !== text || this.current.completed) {
            // A forecast takes as long as a step, so it is reused for as long as the run follows it.
            if (!isDeepStrictEqual(this.ahead[0], decision)) this.ahead = stepsAhead(decision, view);
            this.total = this.taken + this.ahead.length;
            this.ahead.shift();
            this.taken++;
            this.current = { text, completed: false };
            this.refusal = "";
        }
        this.say(`${this.number()}${text}${this.refusal}`);
    }

    completed(step: Step): void {
        if (this.current && isShown(step)) this.current.completed = true;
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

function placingLine(decision: Step | Wait, view: View): string | undefined {
    const node = decision.kind === "wait" ? beingPlaced(decision, view) : undefined;
    return node && `wait for ${node.name} to be placed: ${node.placing ?? ""}`;
}

/** The forecast only numbers the steps here, so a bug in it must not end a change that is under way. */
function stepsAhead(step: Step, view: View): (Step | Wait)[] {
    try {
        return forecast(view).plan.flatMap(({ decision }) =>
            decision.kind !== "wait" && isShown(decision) ? decision : [],
        );
    } catch {
        return [step];
    }
}

/** Proxies have no model to forecast on, so their steps have no numbers. */
export class ProxyProgress extends Progress {
    override deciding(decision: Step | Wait, view: View): void {
        const placed = placingLine(decision, view);
        if (placed) this.say(placed);
        else if (decision.kind === "wait" ? decision.for === "endpoint" : isShown(decision))
            this.say(wordsOf(decision, view));
    }
}
