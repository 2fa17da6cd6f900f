import type { NodeState } from "../../drivers/driver";
import type { Seen } from "../../planner/observed";

/** A node that has waited `placeMs` for its platform no longer counts as running, even if no run was waiting for it. */
export function processOf(
    { running, problem, placing }: NodeState,
    placeMs: number,
): Pick<Seen, "running" | "problem" | "placing"> {
    if (!placing || placing.forMs < placeMs) return { running, problem, placing: placing?.reason };
    const reason = `after ${placeMs / 1000} s (\`timeouts.place\`), ${placing.reason}`;
    return { running: false, problem: { reason, lasting: true } };
}
