// The runs of the package on one platform and through one front end, as tests.
import { afterAll, describe, expect, test } from "vitest";
import type { Cleanup } from "../support/system/scratch";
import type { DiskNeed } from "./bed/disk";
import type { Operator } from "./operators/operator";
import { planRuns } from "./plan";
import type { Actions } from "./points";
import { Tally } from "./tally";
import { Trial, type Fault } from "./trial";

export interface Campaign {
    /** What follows `npm run`. */
    command: string;
    createOperator(context: Cleanup, needs: DiskNeed[]): Promise<Operator>;
    actions: Record<string, Actions>;
    faults: Record<string, Fault>;
    /** Without FAULT_SEEDS. */
    seeds: string;
}

export function describeCampaign(name: string, { command, createOperator, actions, faults, seeds }: Campaign) {
    const tally = new Tally(name, actions);
    afterAll(() => tally.print());

    describe.concurrent(name, () => {
        for (const planned of planRuns(actions, faults, seeds)) {
            const { title, seed, operation, strikes } = planned;
            test(title, async (context) => {
                context.onTestFailed(() => {
                    tally.addFailure(planned);
                    console.log(`Replay it: FAULT_SEEDS=${seed} npm run ${command}`);
                });
                const needs = strikes.flatMap(({ fault }) => fault.needsOfDisk ?? []);
                const operator = await createOperator(context, needs);
                const trial = await Trial.create(context, operator, operation, seed);
                context.onTestFailed(() =>
                    console.log([operator.transcript, ...trial.notes, ...trial.violations].join("\n")),
                );
                const violations = await trial.play(...strikes);
                if (violations.length === 0 && trial.struck.length < strikes.length)
                    violations.push("the campaign failed: a fault has not come");
                // A create can be given up before any member serves.
                if (operation !== "create" && trial.answeredCalls === 0)
                    violations.push("the campaign failed: no client got an answer");
                await context.annotate(tally.add(planned, trial));
                expect(violations).toEqual([]);
            });
        }
    });
}
