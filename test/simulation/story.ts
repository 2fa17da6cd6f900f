import { reasonToKeep } from "../../planner/guard";
import { FaultyWorld } from "./faulty-world";
import { Violation } from "./model-world";
import { quorumOf } from "./promises";
import { Random } from "./random";

/** One cluster's life: a few edits to the program under faults, then a calm run, then a destroy. */
export async function playStory(seed: number) {
    const random = new Random(seed);
    const world = new FaultyWorld(random);
    try {
        await play(world, random);
    } catch (error) {
        world.violations.push(String(error));
    }
    return world;
}

async function play(world: FaultyWorld, random: Random) {
    const [version, patched] = random.pick([
        ["3.5.35", "3.5.36"],
        ["3.5.36", "3.6.17"],
        ["3.6.16", "3.6.17"],
        ["3.6.17", "3.7.4"],
    ]);
    world.supervised = random.chance(0.5);
    world.desired.version = version;
    let born = 0;
    const resize = (kept: string[], size: number) =>
        Array.from({ length: size }, (_, slot) => kept[slot] ?? `n${++born}`);
    const anySize = () => random.pick([1, 1, 2, 3, 3, 3, 4, 5]);

    world.want(resize([], anySize()));
    if (random.chance(0.7)) await world.run();

    for (let edits = 1 + random.below(3); edits > 0; edits--) {
        const { nodes } = world.desired;
        const edit = random.pick([
            "resize",
            "resize",
            "replace",
            "replace all",
            "revert",
            "settings",
            "upgrade",
            "template",
            "none",
        ]);
        if (edit === "resize") world.want(resize(nodes, anySize()));
        if (edit === "replace") world.want(resize(nodes.toSpliced(random.below(nodes.length), 1), anySize()));
        if (edit === "replace all") world.want(resize([], nodes.length));
        if (edit === "revert" && world.stored.length > 0) world.want(world.stored);
        if (edit === "settings") world.desired.settings += "+";
        if (edit === "template") for (const { process } of world.model.nodes) if (process) process.outdated = true;
        if (edit === "upgrade") world.desired.version = patched;

        for (let faults = random.below(3); faults > 0; faults--) world.fault();
        world.faultRate = random.pick([0, 0.03, 0.1, 0.2]);
        await attempt(world);
        deleteWhatTheGuardAllows(world);
    }

    world.liftFaults();
    await convergeInCalm(world);

    world.stored = [...world.stored, ...world.desired.nodes];
    world.want([]);
    world.faultRate = random.pick([0, 0.1]);
    await attempt(world);
    world.liftFaults();
    await world.run();
    const running = world.stored.filter((id) => world.model.node(id).process);
    if (running.length > 0) throw new Violation(`destroy left ${running.join()} running`);
}

/** Returns the error that ended the run. */
async function attempt(world: FaultyWorld) {
    try {
        await world.run();
        return undefined;
    } catch (error) {
        if (!(error instanceof Error) || error.constructor !== Error) throw error;
        world.note(`error: ${error.message}`);
        const [, joiner] = /^Joining (\w+) failed/.exec(error.message) ?? [];
        if (joiner) world.count("failed join");
        if (joiner && world.model.memberOn(joiner)) throw new Violation("promise 3: a failed join left its learner");
        if (error.message !== "killed" && !error.message.includes("`")) {
            throw new Violation(`promise 9: an error says not what to do: ${error.message}`);
        }
        return error.message;
    }
}

/** As `--continue-on-error` would. */
function deleteWhatTheGuardAllows(world: FaultyWorld) {
    const { model } = world;
    for (const node of model.nodes.filter(({ id, unreachable }) => !world.desired.nodes.includes(id) && !unreachable)) {
        if (reasonToKeep(model.observe(), node.id) !== undefined) continue;
        // A node with nothing left on it cannot be told from one that was never used.
        if (world.inUse && model.memberOn(node.id)?.isLearner === false && (node.data ?? node.process ?? node.ticket)) {
            throw new Violation(`promise 7: the guard lets the voter ${node.id} go`);
        }
        if (model.memberOn(node.id)) continue;
        node.process = node.data = node.ticket = undefined;
    }
}

async function convergeInCalm(world: FaultyWorld) {
    const { model } = world;
    const error = await attempt(world);
    if (error !== undefined) {
        const voters = model.voters();
        const withData = voters.filter((voter) => model.node(voter.node!).data === voter.id);
        if (withData.length >= quorumOf(voters.length)) throw new Violation(`promise 5: a calm run failed: ${error}`);
        world.count("stopped for lost data");
        return;
    }
    const { nodes, version, settings } = world.desired;
    const isRight = (id: string) => {
        const [node, member] = [model.node(id), model.memberOn(id)];
        const upToDate =
            node.process?.version === version && !node.process.outdated && node.ticket?.settings === settings;
        return member && !member.isLearner && model.serves(member) && node.data === member.id && upToDate;
    };
    if (model.members.length !== nodes.length || !nodes.every(isRight))
        throw new Violation("promise 5: done, and not as asked");
    if (nodes.some((id) => model.node(id).ticket?.kind !== "sealed"))
        throw new Violation("promise 6: a ticket is left open");

    const before = world.actionsTaken;
    await world.run();
    if (world.actionsTaken !== before) throw new Violation("promise 5: a second run changed something");
    world.count("converged");
}
