// The script's violations are the result, and fail no test.
import { afterAll, describe, expect, test } from "vitest";
import { FAULTS } from "./faults";
import { ScriptOperator } from "./operators/script";
import { planRuns } from "./plan";
import { SCRIPT_ACTIONS } from "./points";
import { Tally } from "./tally";
import { Trial } from "./trial";

const tally = new Tally("the usual script", SCRIPT_ACTIONS);
afterAll(() => tally.print());

describe.concurrent("the usual script", () => {
    const faults = Object.keys(FAULTS).filter((name) => !FAULTS[name].needsPulumi);
    test.for(planRuns(SCRIPT_ACTIONS, faults, 1))(
        "seed $seed: $operation meets $fault $point",
        async ({ seed, operation, fault, target }, context) => {
            const trial = await Trial.create(context, await ScriptOperator.create(context), operation, seed);
            const violations = await trial.play(FAULTS[fault], target);
            expect(trial.struck, trial.operator.transcript).toBeDefined();
            expect(violations.join()).not.toContain("the campaign failed");
            await context.annotate(tally.add({ seed, fault }, trial));
        },
    );
});
