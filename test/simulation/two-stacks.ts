// A new stack reclaims the cluster, and is killed at random, while the old stack goes on with runs of every kind.
import type { Action } from "../../planner/decisions";
import { standingOf } from "../../planner/facts/epoch";
import type { Desired } from "../../planner/desired";
import type { Observed } from "../../planner/observed";
import type { FaultyWorld } from "./faulty-world";
import type { Random } from "./random";
import { race, type Racer } from "./race";

const ROUNDS = 3;

const withoutEpoch = (observed: Observed): Observed => ({
    ...observed,
    epoch: undefined,
    nodes: observed.nodes.map((node) =>
        node.ticket ? { ...node, ticket: { ...node.ticket, epoch: undefined } } : node,
    ),
});

/** Afterwards the world is the new stack's. */
export async function reclaimBesideOldStack(world: FaultyWorld, random: Random, oldSeesEpoch = true) {
    const { model, desired: old } = world;
    const claimant = "second#1";
    const claiming = { ...old, claimant, owner: "second" };
    const isTaken = () =>
        [model.epoch, ...model.nodes.map(({ ticket }) => ticket?.epoch)].some((epoch) => epoch?.includes(claimant));
    let wasTakenUnderLock = false;
    world.count("two stacks");

    for (let round = 1; round <= ROUNDS; round++) {
        const wishes: Partial<Desired>[] = [
            { settings: `old ${round}` },
            { intent: "restart", operation: { nodes: old.nodes } },
            { intent: "cut-off", revoked: [...(old.revoked ?? []), { kind: "user", name: "app", id: `old ${round}` }] },
            // Until then the cluster is the old stack's to destroy.
            ...(isTaken() ? [{ intent: "destroy" as const, nodes: [] }] : []),
        ];
        let [lookWasLate, hadQuorum] = [false, false];
        const first: Racer = {
            desired: { ...old, ...random.pick(wishes) },
            async observe() {
                lookWasLate = isTaken();
                const observed = await world.observe();
                hadQuorum = observed.quorum !== undefined;
                return oldSeesEpoch ? observed : withoutEpoch(observed);
            },
            async act(action: Action) {
                // With no quorum there is no lock, so a step that was chosen before the reclaim may still be under way.
                if (lookWasLate || (hadQuorum && wasTakenUnderLock))
                    world.violations.push(`promise 14: the old stack did ${action.do}`);
                await world.act(action);
            },
        };
        const kill = new AbortController();
        const second: Racer = {
            desired: claiming,
            signal: kill.signal,
            async act(action: Action) {
                if (!isTaken() && !["store-epoch", "amend"].includes(action.do))
                    world.violations.push(`promise 14: the new stack did ${action.do} before the cluster was its own`);
                wasTakenUnderLock ||= !isTaken() && action.do === "store-epoch";
                await world.act(action);
                if (round < ROUNDS && random.chance(0.4)) kill.abort(new Error("killed"));
            },
        };
        const [, outcome] = await race(world, random, [first, second]);
        if (world.violations.length > 0) return;
        if (round === ROUNDS && outcome !== "done") world.violations.push(`promise 5: a reclaim ended as ${outcome}`);
    }

    // Each node alone must keep the old stack out, since it may be the only one that it reaches.
    for (const node of model.observe().nodes.filter(({ id }) => old.nodes.includes(id))) {
        if (standingOf({ nodes: [node] }, undefined) !== "superseded")
            world.violations.push(`promise 14: ${node.id} does not know of the reclaim`);
    }
    world.desired = claiming;
}
