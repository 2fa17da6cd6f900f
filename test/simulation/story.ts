import { reasonToKeep } from "../../planner/facts/guard";
import { forecast } from "../../planner/forecast";
import { viewOf } from "../../planner/view";
import { BAD_SETTINGS, Editor } from "./edits";
import { FaultyWorld } from "./faulty-world";
import { KeeperStory } from "./keeper";
import { Violation } from "./model-world";
import { quorumOf } from "./promises";
import { Random } from "./random";
import { hasDamagedFiles } from "./strict-model";
import { operateUnderFaults } from "./operator";
import { reclaimBesideOldStack } from "./two-stacks";
import { raceUnderAlarm } from "./two-runs";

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
    const editor = new Editor(world, random);
    world.supervised = random.chance(0.5);
    if (random.chance(0.7)) await world.run();

    for (let edits = 1 + random.below(4); edits > 0; edits--) {
        editor.edit();
        if (random.chance(0.2)) editor.edit();
        for (let faults = random.below(3); faults > 0; faults--) world.fault();
        world.faultRate = random.pick([0, 0.03, 0.1, 0.2]);
        await attempt(world);
        deleteWhatTheGuardAllows(world);
    }

    world.liftFaults();
    await convergeInCalm(world, editor);
    if (world.seen.has("converged") && random.chance(0.1)) await raceUnderAlarm(world, random);
    if (world.seen.has("converged") && random.chance(0.1))
        await operateUnderFaults(world, random, () => convergeInCalm(world, editor));
    const keeper =
        world.seen.has("converged") && random.chance(0.2) ? await addKeeper(world, random, editor) : undefined;
    if (!keeper && world.seen.has("converged") && random.chance(0.15)) await reclaimBesideOldStack(world, random);

    world.stored = [...world.stored, ...world.desired.nodes];
    world.want([]);
    await keeper?.besideRun();
    world.faultRate = random.pick([0, 0.1]);
    await attempt(world);
    world.liftFaults();
    if ((await attempt(world))?.includes("SKIP_BACKUP")) world.desired.backup = false;
    await world.run();
    const running = world.stored.filter((id) => world.model.node(id).process);
    if (running.length > 0) throw new Violation(`destroy left ${running.join()} running`);
}

/** Returns the keeper, if the cluster has come through. */
async function addKeeper(world: FaultyWorld, random: Random, editor: Editor) {
    const keeper = new KeeperStory(world, random);
    await keeper.besideRuns(editor);
    world.liftFaults();
    world.seen.delete("converged");
    await convergeInCalm(world, editor);
    if (!world.seen.has("converged")) return undefined;
    await keeper.healAlone();
    return new KeeperStory(world, random);
}

/** Returns the error that ended the run. */
async function attempt(world: FaultyWorld) {
    // The preview, which throws if its plan has no end.
    forecast(viewOf(world.model.observe(), world.desired));
    try {
        await world.run();
        return undefined;
    } catch (error) {
        if (!(error instanceof Error) || error.constructor !== Error) throw error;
        world.note(`error: ${error.message}`);
        const [, joiner] = /^\[failed-join\] Joining (\w+) failed/.exec(error.message) ?? [];
        if (joiner) world.count("failed join");
        const [, putBack] = /^\[rolled-back\] The change failed on (\w+)[^]*, and serves\./.exec(error.message) ?? [];
        if (putBack && world.model.node(putBack).ticket?.settings === BAD_SETTINGS)
            throw new Violation("a member was left on bad settings");
        if (joiner && world.model.memberOn(joiner)) throw new Violation("promise 3: a failed join left its learner");
        if (error.message.includes('recover: "') && world.servedAtLastLook)
            throw new Violation("promise 11: a recovery was advised for a cluster with a serving quorum");
        if (error.message.startsWith("[signer-down]")) world.count("signer down");
        if (error.message.includes("has a leader")) world.count("shut out");
        if (error.message !== "killed" && !error.message.includes("`")) {
            throw new Violation(`promise 9: an error does not say what to do: ${error.message}`);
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

/** Does what a refusal tells the user to do. Returns the error that is left. */
async function attemptAsAdvised(world: FaultyWorld, { versions }: Editor) {
    if (world.desired.settings === BAD_SETTINGS) world.desired.settings = "corrected";
    let error = await attempt(world);
    for (let advice = 0; advice < 3; advice++) {
        const [, trusted, signer] = /Put "(.+)" first and "(.+)" after it/.exec(error ?? "") ?? [];
        const [, stray] = /(\w+) already has etcd data/.exec(error ?? "") ?? [];
        if (trusted) world.desired.authorities = [trusted, signer];
        else if (stray) world.wipe(stray);
        else if (/Make one of the two changes|an older minor may not open it/.test(error ?? ""))
            world.desired.version = versions.new;
        else break;
        error = await attempt(world);
    }
    return error;
}

async function convergeInCalm(world: FaultyWorld, editor: Editor) {
    const { model } = world;
    const error = await attemptAsAdvised(world, editor);
    if (error !== undefined) {
        const sound = model
            .voters()
            .filter(({ id, node }) => model.node(node!).data === id && model.node(node!).hash !== "wrong");
        const hasCorrupt = model.voters().some(({ node }) => model.node(node!).hash === "wrong");
        const isAloneAndAccused = model.voters().length === 1 && error.includes("CORRUPT");
        if (isAloneAndAccused || (hasCorrupt && sound.length < 2 && error.includes("data differs")))
            return world.count("stopped for corruption");
        const voters = model.voters();
        const withData = voters.filter((voter) => model.node(voter.node!).data === voter.id);
        if (withData.length >= quorumOf(voters.length)) throw new Violation(`promise 5: a calm run failed: ${error}`);
        world.count("stopped for lost data");
        return;
    }
    const { nodes, version, settings, authorities, auth } = world.desired;
    const isRight = (id: string) => {
        const [node, member] = [model.node(id), model.memberOn(id)];
        const upToDate =
            node.process?.version === version && !node.process.outdated && node.ticket?.settings === settings;
        const hasItsCertificates =
            node.ticket?.signer === authorities[0] &&
            node.ticket.trusts.toSorted().join() === authorities.toSorted().join() &&
            !node.certificates;
        const isKeptUp = node.hash === model.node(nodes[0]).hash && node.database?.size === node.database?.inUse;
        return (
            hasItsCertificates &&
            !hasDamagedFiles(node) &&
            !node.drift &&
            isKeptUp &&
            member &&
            !member.isLearner &&
            model.serves(member) &&
            node.data === member.id &&
            upToDate
        );
    };
    if (model.members.length !== nodes.length || !nodes.every(isRight))
        throw new Violation("promise 5: done, and not as asked");
    if (model.alarms.length > 0 || model.downgradingTo || model.auth !== (auth ?? model.auth))
        throw new Violation("promise 5: done, with an alarm, a downgrade or auth left over");
    if (model.auth && model.hasStalePasswords) throw new Violation("promise 12: done, and an old password still works");
    const revoked = world.desired.revoked?.length ?? 0;
    if (nodes.some((id) => (model.node(id).ticket?.closed ?? 0) < revoked))
        throw new Violation("promise 12: done, and a member has not restarted for a deleted credential");
    if (nodes.some((id) => model.node(id).ticket?.kind !== "sealed"))
        throw new Violation("promise 6: a ticket is left open");

    const before = world.actionsTaken;
    await world.run();
    if (world.actionsTaken !== before) throw new Violation("promise 5: a second run changed something");
    world.count("converged");
}
