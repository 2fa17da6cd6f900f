import { TicketChanged } from "../../drivers/errors";
import type { Action } from "../../planner/decisions";
import type { Desired } from "../../planner/desired";
import type { Observed } from "../../planner/observed";
import type { Outcome } from "../../reconciler/outcome";
import { Lock } from "../../reconciler/run/lock";
import { runLoop } from "../../reconciler/run/loop";
import type { World } from "../../reconciler/run/world";
import type { FaultyWorld } from "./faulty-world";
import { TIMEOUTS } from "./model-world";
import type { Random } from "./random";

export interface Racer {
    /** Either one run, or run after run until `nextRun` returns undefined. */
    desired?: Desired;
    nextRun?(last?: Outcome): Desired | undefined;
    /** Called under the lock. With no outcome, the run was killed. */
    onEnd?(outcome?: Outcome): void;
    act(action: Action): Promise<void>;
    observe?(): Promise<Observed>;
    signal?: AbortSignal;
}

/** Returns the code of each run's outcome, or the error that ended it. */
export async function race(world: FaultyWorld, random: Random, racers: Racer[], hasLock = true) {
    const { model } = world;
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

    const run = async ({ desired, nextRun, onEnd, act, observe = () => world.observe(), signal }: Racer) => {
        const lock = new Lock(
            () => [admin as never],
            () => {},
        );
        let [seen, alarmed] = [[] as object[], false];
        let tickets = new Map<string, unknown>();
        const own: World = {
            async observe() {
                await lag();
                seen = model.voters().map(({ node }) => ({ link: linkTo(node!), claim: claims.get(node!) }));
                alarmed = model.alarms.length > 0;
                const observed = await observe();
                tickets = new Map(observed.nodes.map(({ id, ticket }) => [id, ticket]));
                return observed;
            },
            lock: async () => (hasLock ? lock.hold(admin as never, records as never, alarmed, seen as never) : "held"),
            async act(action) {
                await lag();
                // As a driver does.
                if ("ticket" in action && model.node(action.node).ticket !== tickets.get(action.node))
                    throw new TicketChanged();
                await act(action);
                if ("node" in action && ("ticket" in action || action.do === "park"))
                    tickets.set(action.node, model.node(action.node).ticket);
            },
            unlock: () => lock.unlock(),
            readLog: (node) => world.readLog(node),
            readAppliedIndex: (node) => world.readAppliedIndex(node),
            pause: (milliseconds) => world.pause(milliseconds),
            now: () => world.now(),
        };
        const timeouts = { ...TIMEOUTS, start: 60_000, lock: 600_000 };
        let [code, outcome] = ["", undefined as Outcome | undefined];
        for (let asked = desired ?? nextRun!(); asked; asked = nextRun?.(outcome)) {
            outcome = await runLoop(own, asked, { timeouts, signal }).catch((error) => void (code = String(error)));
            onEnd?.(outcome);
            await lock.unlock();
            if (!outcome) break;
            code = outcome.code;
        }
        return code;
    };

    // Claims expire by this clock.
    performance.now = () => model.clock;
    const codes = await Promise.all(racers.map(run));
    Reflect.deleteProperty(performance, "now");
    return codes;
}
