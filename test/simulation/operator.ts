// An operator's commands under faults, and the runs of the stack while a member is in maintenance.
import type { Action } from "../../planner/decisions";
import { forecast } from "../../planner/forecast";
import type { Desired } from "../../planner/desired";
import { viewOf } from "../../planner/view";
import type { FaultyWorld } from "./faulty-world";
import { Violation } from "./model-world";
import type { Random } from "./random";

/** `converge` makes a calm run, and checks what it has left. */
export async function operateUnderFaults(world: FaultyWorld, random: Random, converge: () => Promise<void>) {
    const { model, desired: program, stored } = world;
    const act = world.act.bind(world);
    const run = async (change: Partial<Desired>, judge: (action: Action) => unknown = () => false) => {
        world.desired = { ...program, ...change };
        world.act = (action) => {
            const breach = judge(action);
            if (breach) world.violations.push(`promise 15: ${breach}`);
            return act(action);
        };
        forecast(viewOf(model.observe(), world.desired));
        await world.run().catch((error) => {
            if (error instanceof Violation || error.constructor !== Error) throw error;
            world.note(`error: ${error.message}`);
        });
        Object.assign(world, { act, desired: program, stored });
    };
    world.count("operator");
    world.seen.delete("converged");
    const node = random.pick(program.nodes);
    const intent = random.pick(["restart", "each", "begin-maintenance"] as const);
    const nodes = intent === "begin-maintenance" || random.chance(0.3) ? [node] : program.nodes;
    const ran = new Set<string>();

    world.faultRate = random.pick([0, 0.03, 0.1]);
    await run({ intent, operation: { nodes, until: "noon" } }, (action) => {
        if (action.do === "run-command" && ran.size === ran.add(action.node).size) return "a command ran twice";
        return ["issue", "park", "remove", "add-learner"].includes(action.do) && `${intent} did ${action.do}`;
    });
    if (model.node(node).maintenance) {
        const changes = [{}, { settings: "during maintenance" }, { nodes: program.nodes.filter((id) => id !== node) }];
        const change = random.pick([...changes, { intent: "restart" as const, operation: { nodes: program.nodes } }]);
        await run(
            change,
            (action) =>
                "node" in action && action.node === node && action.do !== "record" && `${action.do} in maintenance`,
        );
        await run({ intent: "end-maintenance", operation: { nodes: [node] } });
        // Or else it expires.
        model.node(node).maintenance = undefined;
    }
    world.liftFaults();
    await converge();
}
