// Two runs from two copies of the state, with the real lock on a model of etcd's and of the nodes' claims.
import type { Action } from "../../planner/decisions";
import type { FaultyWorld } from "./faulty-world";
import type { Random } from "./random";
import { QUOTA } from "./strict-model";
import { race } from "./race";

/** Each raises the quota to a value of its own. Without `hasLock` they run as if each held it. */
export async function raceUnderAlarm(world: FaultyWorld, random: Random, hasLock = true) {
    const { model } = world;
    for (const node of model.nodes) node.database &&= { ...node.database, size: QUOTA, inUse: QUOTA };
    model.alarms = [{ type: "NOSPACE", memberId: model.voters()[0].id }];
    world.count("two runs");
    const runs = ["twice the quota", "twice the quota, and a bit"].map((settings) => ({
        desired: { ...world.desired, settings, quota: 2 * QUOTA },
        async act(action: Action) {
            await world.act(action);
            // The quota is among the settings.
            if (action.do === "issue") model.node(action.node).database!.quota = 2 * QUOTA;
        },
    }));
    for (const code of await race(world, random, runs, hasLock))
        if (code !== "done") world.violations.push(`promise 5: one of two runs failed: ${code}`);
    world.desired = runs[0].desired;
}
