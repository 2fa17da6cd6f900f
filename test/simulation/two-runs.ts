// Two runs from two copies of the state, under an alarm, with the real lock on a model of etcd's and of the nodes' claims.
import { requireDone } from "../../dynamic-providers/words/outcome";
import { Lock } from "../../reconciler/run/lock";
import { runLoop } from "../../reconciler/run/loop";
import type { World } from "../../reconciler/run/world";
import type { FaultyWorld } from "./faulty-world";
import { TIMEOUTS } from "./model-world";
import type { Random } from "./random";
import { QUOTA } from "./strict-model";

/** Each raises the quota to a value of its own. Without `hasLock` they run as if each held it. */
export async function raceUnderAlarm(world: FaultyWorld, random: Random, hasLock = true) {
    const { model } = world;
    for (const node of model.nodes) node.database &&= { ...node.database, size: QUOTA, inUse: QUOTA };
    model.alarms = [{ type: "NOSPACE", memberId: model.voters()[0].id }];
    world.count("two runs");
    world.begin();

    const claims = new Map<string, string | undefined>();
    let key: { lease: string; value: string } | undefined;
    let leases = 0;
    const admin = {
        grantLease: async () => String(++leases),
        renewLease: async () => {},
        revokeLease: async (lease: string) => void (key?.lease === lease && (key = undefined)),
    };
    const records = {
        lockHolder: async () => key,
        offerLock: async (value: string, lease: string) => void (key ??= { lease, value }),
    };
    const linkTo = (id: string) => {
        const swapClaim = async (expected?: string, next?: string) =>
            claims.get(id) === expected && Boolean(claims.set(id, next));
        return { spec: { id, name: id }, driver: async () => ({ swapClaim }) };
    };
    /** The other run gets some way ahead. */
    const lag = async () => {
        for (let turns = random.below(40); turns > 0; turns--) await undefined;
    };

    const run = async (settings: string) => {
        const lock = new Lock(
            () => [admin as never],
            () => {},
        );
        let [seen, alarmed] = [[] as object[], false];
        const own: World = {
            async observe() {
                await lag();
                seen = model.voters().map(({ node }) => ({ link: linkTo(node!), claim: claims.get(node!) }));
                alarmed = model.alarms.length > 0;
                return world.observe();
            },
            lock: async () => (hasLock ? lock.hold(admin as never, records as never, alarmed, seen as never) : "held"),
            async act(action) {
                await lag();
                await world.act(action);
                // The quota is among the settings.
                if (action.do === "issue") model.node(action.node).database!.quota = 2 * QUOTA;
            },
            readLog: (node) => world.readLog(node),
            readAppliedIndex: (node) => world.readAppliedIndex(node),
            pause: (milliseconds) => world.pause(milliseconds),
            now: () => world.now(),
        };
        const desired = { ...world.desired, settings, quota: 2 * QUOTA };
        await runLoop(own, desired, { timeouts: { ...TIMEOUTS, start: 60_000, lock: 600_000 } })
            .then(requireDone)
            .finally(() => lock.unlock());
    };

    // Claims expire by this clock.
    performance.now = () => model.clock;
    const outcomes = await Promise.allSettled([run("twice the quota"), run("twice the quota, and a bit")]);
    Reflect.deleteProperty(performance, "now");
    for (const outcome of outcomes)
        if (outcome.status === "rejected")
            world.violations.push(`promise 5: one of two runs failed: ${outcome.reason}`);
}
