import { expect, test } from "vitest";
import type { ObservedNode } from "../../planner/observed";
import { AppliedIndexes } from "../../reconciler/run/applied-indexes";
import { ModelWorld } from "./model-world";

const FAILED = { nodes: { a: { failure: { during: "join", reason: "it cannot start" } } } } as const;
const STOPPED = { running: false };

/** What is known of a failed member after these looks at it. */
async function indexAfter(looks: Partial<ObservedNode>[], inFile: number | undefined) {
    const world = new ModelWorld();
    world.want(["a"]);
    const indexes = new AppliedIndexes(Object.assign(world, { readAppliedIndex: async () => inFile }), world.desired);
    const [node] = (await world.observe()).nodes;
    let index;
    for (const look of looks) {
        const nodes = [{ ...node, hasData: true, running: true, appliedIndex: undefined, ...look }];
        index = (await indexes.complete({ nodes }, FAILED)).nodes[0].appliedIndex;
    }
    return index;
}

test.for([
    ["has gone on since it was seen", 1, 9, 9],
    ["was seen ahead of its database", 9, 1, 9],
    ["has a database that cannot be read", 9, undefined, 9],
] as const)("a stopped member that %s has the highest index known", async ([, appliedIndex, inFile, expected]) => {
    expect(await indexAfter([{ appliedIndex }, STOPPED], inFile)).toBe(expected);
});

test("a node that got new data does not inherit the index of the old", async () => {
    expect(await indexAfter([{ appliedIndex: 9 }, STOPPED, { ...STOPPED, hasData: false }, STOPPED], 1)).toBe(1);
});
