// The script's violations are the result, and fail no test.
import { afterAll, describe, expect, test } from "vitest";
import { ScriptOperator } from "./operators/script";
import { planRuns } from "./plan";
import { SCRIPT_ACTIONS } from "./points";
import { Tally } from "./tally";
import { Trial } from "./trial";
import { FAULTS_WITHOUT_PULUMI } from "./faults";

const tally = new Tally("the usual script", SCRIPT_ACTIONS);
afterAll(() => tally.print());

describe.concurrent("the usual script", () => {
    for (const planned of planRuns(SCRIPT_ACTIONS, FAULTS_WITHOUT_PULUMI, "0-107")) {
        test(planned.title, async (context) => {
            const operator = await ScriptOperator.create(context);
            const trial = await Trial.create(context, operator, planned.operation, planned.seed);
            const violations = await trial.play(...planned.strikes);
            expect(trial.struck, operator.transcript).not.toEqual([]);
            expect(violations.join()).not.toContain("the campaign failed");
            await context.annotate(tally.add(planned, trial));
        });
    }
});
