// The runs of the package on one platform, as tests.
import { afterAll, describe, expect, test } from "vitest";
import type { Cleanup } from "../support/scratch";
import type { StackBed } from "./bed/bed";
import { PulumiOperator } from "./operators/pulumi";
import { planRuns } from "./plan";
import type { Actions } from "./points";
import { Tally } from "./tally";
import { Trial, type Fault } from "./trial";

export interface Campaign {
    /** The npm script that runs it. */
    script: string;
    createBed(context: Cleanup): Promise<StackBed>;
    actions: Record<string, Actions>;
    faults: Record<string, Fault>;
    /** How often each operation meets each fault. */
    laps: number;
}

export function describeCampaign(name: string, { script, createBed, actions, faults, laps }: Campaign) {
    const tally = new Tally(name, actions);
    afterAll(() => tally.print());

    describe.concurrent(name, () => {
        test.for(planRuns(actions, Object.keys(faults), laps))(
            "seed $seed: $operation meets $fault $point",
            async ({ seed, operation, fault, target }, context) => {
                context.onTestFailed(() => {
                    tally.addFailure({ seed, fault });
                    console.log(`Replay it: FAULT_SEEDS=${seed} npm run ${script} -- campaign`);
                });
                const operator = await PulumiOperator.create(context, createBed);
                const trial = await Trial.create(context, operator, operation, seed);
                context.onTestFailed(() =>
                    console.log([operator.transcript, ...trial.notes, ...trial.violations].join("\n")),
                );
                const violations = await trial.play(faults[fault], target);
                if (!trial.struck) violations.push("the campaign failed: the fault has not come");
                // A create can be given up before any member serves.
                if (operation !== "create" && trial.answeredCalls === 0)
                    violations.push("the campaign failed: no client got an answer");
                await context.annotate(tally.add({ seed, fault }, trial));
                expect(violations).toEqual([]);
            },
        );
    });
}
