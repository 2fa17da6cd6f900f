import { expect, test } from "vitest";
import type { ObservedNode } from "../../planner/observed";
import { Deadlines } from "../../reconciler/run/deadlines";
import { parseTimeouts } from "../../spec/parts/timeouts";

const wait = { kind: "wait", for: "catch-up", node: "a" } as const;

function minutesUntilGivenUp(timeouts: Record<string, string>, at: (minute: number) => Partial<ObservedNode>) {
    const deadlines = new Deadlines(parseTimeouts(timeouts));
    for (let minute = 1; ; minute++) {
        deadlines.extendIfMoving(wait, { nodes: [{ id: "a", ...at(minute) } as ObservedNode] });
        if (deadlines.spend(wait, 60_000)) return minute;
    }
}

test("the wait for a learner is extended while it makes progress, but not for ever, nor past the user's own limit", () => {
    expect(minutesUntilGivenUp({}, () => ({ appliedIndex: 7 }))).toBe(5);
    expect(minutesUntilGivenUp({}, (minute) => ({ receiving: minute <= 20 }))).toBe(24);
    expect(minutesUntilGivenUp({}, (minute) => ({ appliedIndex: minute }))).toBe(365);
    expect(minutesUntilGivenUp({ join: "8m" }, () => ({ receiving: true }))).toBe(8);
});
