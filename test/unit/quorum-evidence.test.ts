import { expect, test } from "vitest";
import { isNeededUnseen } from "../../planner/facts/quorum-evidence";
import { viewOf } from "../../planner/view";
import { ModelWorld } from "../simulation/model-world";

test.for([
    ["voters", false],
    ["learners", true],
] as const)("a member's restart leans on two %s only if they vote", async ([, mayBeLearner]) => {
    const world = new ModelWorld();
    world.want(["a", "b", "c", "d", "e"]);
    await world.run();
    const nodes = (await world.observe()).nodes.map((node) => ({
        ...node,
        health: "silent" as const,
        hasLeader: node.name !== "c",
        mayBeLearner: mayBeLearner && ["d", "e"].includes(node.name),
    }));
    const view = viewOf({ nodes }, world.desired);

    expect(isNeededUnseen(view, view.nodes[0])).toBe(mayBeLearner);
});
