import { expect, test } from "vitest";
import { isNeededUnseen } from "../../planner/facts/quorum-evidence";
import { viewOf } from "../../planner/view";
import { WAITS } from "../../planner/waits";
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

/** Its members elect a leader during the first look after the run's wait has ended. */
class LateElection extends ModelWorld {
    waitEnds = 0;

    override async observe() {
        const observed = await super.observe();
        if (this.waitEnds === 0) return observed;
        const hasLeader = this.now() >= this.waitEnds;
        if (hasLeader) this.waitEnds = 0;
        return { nodes: observed.nodes.map((node) => ({ ...node, health: "silent" as const, hasLeader })) };
    }
}

test("an election that ends as the wait for it does is not blamed on a firewall", async () => {
    const world = new LateElection();
    world.want(["a", "b", "c"]);
    await world.run();
    world.waitEnds = world.now() + WAITS.election.limit.atMostMs!;

    expect((await world.run()).code).toBe("done");
});
