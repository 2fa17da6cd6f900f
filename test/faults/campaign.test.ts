// FAULT_SEEDS chooses the runs: "17", or "0-351". Each stretch of 176 seeds pairs every operation with every fault.
import { describe, expect, test, type TestContext } from "vitest";
import { Random } from "../simulation/random";
import { FAULTS } from "./faults";
import { violationsIn, type Operation } from "./history";
import { OPERATIONS } from "./operations";
import { Trial } from "./trial";

if (!process.env.FAULT_BED) throw new Error("The campaign needs namespaces of its own. Use `npm run test:faults`.");

const [operations, faults] = [Object.keys(OPERATIONS), Object.keys(FAULTS)];
const seeds = (process.env.FAULT_SEEDS ?? "0-351").split(",").flatMap((range) => {
    const [from, to = from] = range.split("-").map(Number);
    return Array.from({ length: to - from + 1 }, (_, index) => from + index);
});
const RUNS = seeds.map((seed) => {
    const row = Math.floor(seed / operations.length);
    const column = seed % operations.length;
    // Shifted, so that a short stretch has many faults too.
    return { seed, operation: operations[column], fault: faults[(row + 3 * column) % faults.length] };
});

const counts = new Map<string, Promise<number>>();

/** How many points the change has, from a run with no fault. */
function pointsOf(context: TestContext, { operation, change }: Trial, seed: number) {
    const key = JSON.stringify([operation, change.from]);
    const count = async () => {
        const trial = await Trial.create(context, operation, seed);
        expect(await trial.play()).toEqual([]);
        return trial.points.length;
    };
    if (!counts.has(key)) counts.set(key, count());
    return counts.get(key)!;
}

describe.concurrent("the campaign", () => {
    test.for(RUNS)("seed $seed: $operation meets $fault", async ({ seed, operation, fault }, context) => {
        const trial = await Trial.create(context, operation, seed);
        context.onTestFailed(() =>
            console.log(
                `${trial.stack.transcript}\n${trial.notes.join("\n")}\nReplay it: FAULT_SEEDS=${seed} npm run test:faults -- -t seed`,
            ),
        );
        const index = new Random(~seed).below(await pointsOf(context, trial, seed));
        // Who leads decides how many steps there are, so a run may come to its last action early.
        const isDue = (point: string) =>
            trial.points.length > index || point.startsWith("after stamp") || point.startsWith("before erase-records");
        expect(await trial.play(FAULTS[fault], isDue)).toEqual([]);
        expect(trial.struck, "the fault has come").toBeDefined();
        await context.annotate(trial.notes.join("; "));
    });
});

describe.concurrent("the checks can fail", () => {
    test.for([
        ["no gate", "grow", "kill the joiner", "before check-learner", "was promoted while it was dead"],
        ["no guard", "replace", "--continue-on-error", "never", "was deleted"],
        ["no learner", "grow", "kill the joiner", "never", "was added as a voter"],
    ])("with %s", async ([mutant, operation, fault, at, violation], context) => {
        const trial = await Trial.create(context, operation, 0, mutant);
        expect((await trial.play(FAULTS[fault], (point) => point.startsWith(at))).join()).toContain(violation);
    });

    test("on a stale read, a lost write and a second cluster", () => {
        const at = (began: number, rest: Omit<Operation, "began">) => ({
            began,
            ended: began + 1,
            clusterId: "a",
            ...rest,
        });
        const written = [
            at(1, { kind: "write", value: "x" }),
            at(3, { kind: "swap", expected: "x", value: "y", found: "x" }),
        ];
        const read = (began: number, found: string, clusterId = "a") => at(began, { kind: "read", found, clusterId });
        expect(violationsIn([...written, read(5, "y")], 0)).toEqual([]);
        expect(violationsIn([...written, { kind: "write", value: "z", began: 2 }, read(5, "z")], 0)).toEqual([]);
        for (const found of ["x", ""])
            expect(violationsIn([...written, read(5, found)], 0).join()).toContain("not linearizable");
        expect(violationsIn([...written, read(5, "", "b")], 1)).toEqual([]);
        expect(violationsIn([...written, read(5, "", "b")], 0)).toEqual(["2 clusters answered"]);
        expect(violationsIn([...written, read(5, "", "b"), read(7, "y")], 1)).toEqual([
            "two clusters answered at once",
        ]);
    });
});
