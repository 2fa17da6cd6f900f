// The reconciler's outcomes, worded for a user of Pulumi.
import { withCode } from "../../base/diagnosis";
import type { Done } from "../../planner/decisions";
import { wordsOf } from "../../planner/table";
import type { Failed, Outcome } from "../../reconciler/outcome";
import { explainBlock } from "./blocked";
import { forceDelete, SKIP_BACKUP } from "./overrides";
import { proxyFailure } from "./proxies";
import { explainRejection } from "./rejected";
import { commandOf, lines, states } from "./sentences";

/** What follows the evidence of each failure. */
const CURES: Record<Exclude<Failed["code"], "gave-up">, string> = {
    "lock-timeout":
        "Let the other run finish, or end it, and run this one again. The lock of a run that has died expires by itself.",
    "unusable-store": "Correct `backup` or fix the store, and run `pulumi up`.",
    "snapshot-failed": `Fix that and run again. To go on without a snapshot, set ${SKIP_BACKUP}=true.`,
    "unusable-source": "No member's data was changed. Fix that, or correct `restore`, and run `pulumi up`.",
    "unusable-survivor": "No member's data was changed. Fix that, or restore from a snapshot, and run `pulumi up`.",
    "copy-failed": "No member's data was changed. Fix that, and run `pulumi up`.",
    unmarked: "No member was stopped. Fix that, or add them to the cluster's `replace` argument, and run `pulumi up`.",
    "unusable-certificate":
        "No other member got a new certificate after it. Undo the change to `certificates`, or fix the cause, and run `pulumi up`.",
    "driver-lacks": "",
    cancelled: "Run the same command again, which continues where this run stopped.",
};

/** Throws the outcome, in words, unless the run has finished. */
export function requireDone(outcome: Outcome): void {
    if (outcome.kind !== "done") throw new Error(explainOutcome(outcome));
}

export function explainOutcome(outcome: Exclude<Outcome, Done>): string {
    const { view, logs } = outcome;
    if (outcome.kind === "rejected") return explainRejection(outcome, view);
    if (outcome.kind === "blocked") return explainBlock(outcome, view, logs);
    return withCode(outcome.code, explainFailure(outcome));
}

function explainFailure(outcome: Extract<Outcome, Failed>): string {
    const { view, logs } = outcome;
    if (outcome.code !== "gave-up") return `${outcome.evidence}. ${CURES[outcome.code]}`.trim();

    const { decision, evidence } = outcome;
    if (view.desired.intent === "proxies") return proxyFailure(decision, evidence, view, logs);
    const cure =
        decision.kind === "wait" && decision.for === "proxy"
            ? `. Let the proxy reach the new members' client port. To go on anyway and cut its clients off, set ${forceDelete(view.observed.laggingProxy ?? "")}`
            : "";
    return lines(
        `${decision.kind === "wait" ? "Gave up the" : "Could not"} ${wordsOf(decision, view)}: ${evidence}${cure}.`,
        ...states(view, {}),
        `Fix the cause and run \`${commandOf(view.desired)}\`${view.desired.operation ? " again" : ", which continues where this run stopped"}.`,
    );
}
