// The real loop and planner, on a platform that takes minutes to find each started node a host.
import { expect, test } from "vitest";
import type { Action } from "../../planner/decisions";
import { processOf } from "../../reconciler/observe/placing";
import { Progress } from "../../reconciler/report/progress";
import { ModelWorld, TIMEOUTS } from "./model-world";

const MINUTE = 60_000;

class SlowPlatform extends ModelWorld {
    delayMs = 0;
    /** When each node that is not placed yet was started. */
    readonly started = new Map<string, number>();
    readonly actions: string[] = [];
    readonly lines: string[] = [];

    override async act(action: Action) {
        this.actions.push(action.do);
        if (action.do === "stop") this.started.delete(action.node);
        if (action.do === "start" && !this.started.has(action.node)) this.started.set(action.node, this.now());
        await super.act(action);
    }

    override async observe() {
        const observed = await super.observe();
        const nodes = observed.nodes.map((node) => {
            if (!this.started.has(node.id) || node.inspection !== "seen" || !node.running) return node;
            const placing = { reason: "no host yet", forMs: this.now() - this.started.get(node.id)! };
            return { ...node, ...processOf({ ...node, ticket: undefined, placing }, TIMEOUTS.place) };
        });
        return { ...observed, nodes };
    }

    override tick() {
        for (const [id, at] of this.started) if (this.now() - at >= this.delayMs) this.started.delete(id);
        for (const node of this.model.nodes) if (!this.started.has(node.id)) this.model.advance(node);
        this.model.elect();
        this.model.convert();
    }

    up() {
        return this.run(new Progress((line) => this.lines.push(line)));
    }
}

async function serving(nodes: string[]) {
    const world = new SlowPlatform();
    world.want(nodes);
    await world.up();
    world.actions.length = 0;
    return world;
}

test("a founder and its joiners that each wait four minutes for a host are started once", async () => {
    const world = new SlowPlatform();
    world.delayMs = 4 * MINUTE;
    world.want(["a", "b", "c"]);
    await world.up();
    expect(world.actions.filter((action) => action === "start")).toHaveLength(3);
    expect(world.lines).toContainEqual(expect.stringMatching(/^step 1 of \d+: wait for a to be placed: no host yet$/));
});

test.for([[["a"]], [["a", "b", "c"]]])("a restart of %j that waits for a host is not rolled back", async ([nodes]) => {
    const world = await serving(nodes);
    world.delayMs = 4 * MINUTE;
    world.desired = { ...world.desired, settings: "b" };
    await world.up();
    expect(world.actions).not.toContain("revert");
    expect(world.model.nodes.map(({ ticket }) => ticket?.settings)).toEqual(nodes.map(() => "b"));
});

test("members that were all evicted, and wait for hosts, are no lost quorum", async () => {
    const world = await serving(["a", "b", "c"]);
    world.delayMs = 4 * MINUTE;
    for (const node of ["a", "b", "c"]) {
        await world.act({ do: "stop", node });
        await world.act({ do: "start", node, version: world.desired.version });
    }
    world.actions.length = 0;
    await world.up();
    expect(world.actions).not.toContain("stop");
});

test("a joiner that never gets a host is removed once `timeouts.place` has passed", async () => {
    const world = await serving(["a"]);
    world.delayMs = Infinity;
    world.want(["a", "b"]);
    const began = world.now();
    await expect(world.up()).rejects.toThrow(
        "Joining b failed: it cannot start: after 600 s (`timeouts.place`), no host",
    );
    expect(Math.round((world.now() - began) / MINUTE)).toBe(10);
    expect(world.model.members).toHaveLength(1);
});
