import { expect, test } from "vitest";
import { FaultyWorld, FILE_FAULTS } from "./faulty-world";
import { KeeperStory } from "./keeper";
import { ModelWorld } from "./model-world";
import { Random } from "./random";
import { playStory } from "./story";
import { QUOTA } from "./strict-model";
import { reclaimBesideOldStack } from "./two-stacks";
import { raceUnderAlarm } from "./two-runs";

const RUNS = Number(process.env.SIMULATION_RUNS ?? 10_000);
const ONLY = process.env.SIMULATION_SEED;

test("the promises hold and the cluster converges, under crashes, lost replies and interruptions", async () => {
    const seeds = ONLY ? [Number(ONLY)] : Array.from({ length: RUNS }, (_, index) => index + 1);
    const failures = new Map<string, number[]>();
    const seen = new Map<string, number>();
    for (const seed of seeds) {
        const world = await playStory(seed);
        if (ONLY) console.log(world.trace.join("\n"));
        const kind = world.violations[0]?.split("\n")[0].replace(/\bn\d+/g, "a node");
        if (kind) failures.set(kind, [...(failures.get(kind) ?? []), seed]);
        for (const event of world.seen.keys()) seen.set(event, (seen.get(event) ?? 0) + 1);
    }
    const report = [...failures].map(
        ([kind, at]) => `${kind} (${at.length} runs; replay with SIMULATION_SEED=${at[0]})`,
    );
    expect(report).toEqual([]);
    if (ONLY) return;

    // A simulation in which nothing happens would pass too.
    for (const event of [
        "crash",
        "wipe",
        "cut",
        "freeze",
        "lost reply",
        "late",
        "killed",
        "failed join",
        "refused login",
        "shut out",
        "old state",
        "two runs",
        "two stacks",
        "operator",
        "keeper beside up",
        "keeper beside destroy",
        "a keeper's action",
        "healed by a keeper",
        "hang",
        "signer down",
        "expired token",
        "rotated password",
        ...FILE_FAULTS,
    ]) {
        expect(seen.get(event), event).toBeGreaterThan(RUNS / 50);
    }
    for (const action of [
        "renew",
        "repair",
        "activate",
        "back-up",
        "revert",
        "defragment",
        "disarm",
        "set-auth",
        "enable-downgrade",
        "cancel-downgrade",
    ]) {
        expect(seen.get(action), action).toBeGreaterThan(RUNS / 100);
    }
    expect(seen.get("converged")).toBeGreaterThan(RUNS / 2);
});

test.for([
    { what: "two runs under an alarm, with no lock", story: raceUnderAlarm, promise: 1 },
    { what: "an old stack that is not shown the epoch", story: reclaimBesideOldStack, promise: 14 },
])("the simulation catches $what", async ({ story, promise }) => {
    const violations = [];
    for (let seed = 1; seed <= 30; seed++) {
        const random = new Random(seed);
        const world = new FaultyWorld(random);
        world.want(["a", "b", "c"]);
        await world.run();
        await story(world, random, false);
        violations.push(...world.violations);
    }
    expect(violations.join()).toContain(`promise ${promise}: `);
});

test.for([
    { flaw: "generation", what: "the generation", breach: "did add-learner when it had to stand still" },
    { flaw: "marks", what: "what a run did under an alarm", breach: "brought back a member that a run had removed" },
] as const)("the simulation catches a keeper that ignores $what", async ({ flaw, breach }) => {
    const violationsWith = async (flawed?: typeof flaw) => {
        const violations = [];
        // The marks decide only about one story in a hundred.
        for (let seed = 1; seed <= (flaw === "marks" ? 300 : 60); seed++) {
            const random = new Random(seed);
            const world = new FaultyWorld(random);
            world.want(["a", "b", "c", "d", "e"]);
            await world.run();
            const story = new KeeperStory(world, random, flawed);
            world.want(["a", "b", "c"]);
            if (flaw === "marks") {
                // Only the members that are to leave are full, so the alarm lasts until they have gone.
                for (const id of "de") Object.assign(world.model.node(id).database!, { size: QUOTA, inUse: QUOTA });
                world.model.alarms = [{ type: "NOSPACE", memberId: world.model.memberOn("e")!.id }];
            }
            await story.besideRun().catch((error) => violations.push(String(error)));
            violations.push(...world.violations);
        }
        return violations;
    };
    expect(await violationsWith()).toEqual([]);
    expect((await violationsWith(flaw)).join()).toContain(`promise 17: a keeper ${breach}`);
});

test("a recovery of a cluster that serves is caught, if its members are not asked for their leader", async () => {
    const world = new FaultyWorld(new Random(1));
    world.want(["a", "b", "c"]);
    await world.run();
    world.refuseLogins(world.model.nodes);
    world.desired.recover = "in error";
    const observe = world.observe.bind(world);
    world.observe = async () => {
        const observed = await observe();
        return { ...observed, nodes: observed.nodes.map((node) => ({ ...node, hasLeader: false })) };
    };
    await expect(world.run()).rejects.toThrow();
    expect(world.violations).toContain("promise 11: a cluster with a serving quorum was recovered");
});

test("a lock that is lost between every two turns ends the run at `timeouts.lock`", async () => {
    const world = new ModelWorld();
    world.want(["a"]);
    await world.run();
    world.want(["a", "b", "c"]);
    world.lock = async () => "acquired";
    await expect(world.run()).rejects.toThrow(/Could not take the cluster's lock.*lost again each time/);
});
