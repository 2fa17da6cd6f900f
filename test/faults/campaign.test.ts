import { afterAll, describe, expect, test } from "vitest";
import { FAULTS } from "./faults";
import { PulumiOperator } from "./operators/pulumi";
import { planRuns } from "./plan";
import { PACKAGE_ACTIONS } from "./points";
import { Tally } from "./tally";
import { Trial } from "./trial";

const tally = new Tally();
afterAll(() => tally.print(PACKAGE_ACTIONS));

describe.concurrent("the package", () => {
    const runs = planRuns(PACKAGE_ACTIONS, Object.keys(FAULTS), 2);
    test.for(runs)(
        "seed $seed: $operation meets $fault $point",
        async ({ seed, operation, fault, target }, context) => {
            context.onTestFailed(() => console.log(`Replay it: FAULT_SEEDS=${seed} npm run test:faults -- campaign`));
            const trial = await Trial.create(context, await PulumiOperator.create(context), operation, seed);
            context.onTestFailed(() =>
                console.log([trial.operator.transcript, ...trial.notes, ...trial.violations].join("\n")),
            );
            const violations = await trial.play(FAULTS[fault], target);
            await context.annotate(tally.add(fault, trial));
            expect(violations).toEqual([]);
            expect(trial.struck, "the fault has come").toBeDefined();
            // A create can be given up before any member serves.
            if (operation !== "create") expect(trial.answeredCalls).toBeGreaterThan(0);
        },
    );
});
