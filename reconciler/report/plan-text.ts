import type { Forecast } from "../../planner/forecast";
import { isShown, wordsOf } from "../../planner/table";
import { stateOf } from "./states";

/** A forecast in words. Undefined if it holds nothing that a person need be told of. */
export function planText({ plan, end, weakest, final }: Forecast): string | undefined {
    let steps = 0;
    const lines = plan
        .filter(({ decision }) => isShown(decision))
        // The numbers are those of the status line, which counts no wait.
        .map(({ decision, view }) => {
            const number = decision.kind === "wait" ? "" : `${++steps}.`;
            return `${number.padStart(5)} ${wordsOf(decision, view)}`;
        });
    if (end.decision.kind === "wait") {
        lines.push(
            "      wait for a quorum; the steps after that cannot be known without one",
            ...end.view.observed.nodes.map((node) => `        ${node.name}: ${stateOf(node)}`),
        );
    }
    return lines.length === 0 ? undefined : ["The steps, in order:", ...lines, ...tolerance(weakest, final)].join("\n");
}

function tolerance(weakest: number | undefined, final: number | undefined): string[] {
    if (weakest === undefined || final === undefined) return [];
    const failures = (count: number): string =>
        count === 0 ? "no failure" : count === 1 ? "1 failure" : `${count} failures`;
    const atWeakest = weakest < 0 ? "pauses service" : `tolerates ${failures(weakest)}`;
    return [`At its weakest the cluster ${atWeakest}. At the end it tolerates ${failures(final)}.`];
}
