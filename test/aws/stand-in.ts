// Compares Terraform's plan with what the stand-in for the provider would have Pulumi do.
import { differences, isWithin, RULES, type Change, type Rules } from "../support/aws/differences";
import type { Verdict } from "./terraform/cli";

export interface Comparison extends Change {
    /** Names it in a failure. */
    label: string;
    replaceOnChanges: string[];
    planned: Verdict;
}

function verdictOf(comparison: Comparison, rules = RULES): Verdict {
    const found = differences(comparison, rules);
    // The engine applies this option to the paths that the provider reports.
    const isForced = (path: string) => comparison.replaceOnChanges.some((outer) => isWithin(path, outer));
    if (found.some(({ path, replaces }) => replaces || isForced(path))) return "replace";
    return found.length > 0 ? "update" : "same";
}

export function disagreements(comparisons: Comparison[], rules = RULES) {
    return comparisons
        .filter((each) => verdictOf(each, rules) !== each.planned)
        .map((each) => `${each.label}: the provider says ${each.planned}, the stand-in ${verdictOf(each, rules)}`);
}

/** Each copy of `rules` that lacks one of them. */
export function withOneMistake(rules: Rules) {
    return Object.entries(rules).flatMap(([table, kinds]: [string, Record<string, string[]>]) =>
        Object.entries(kinds).flatMap(([kind, paths]) =>
            paths.map((path) => ({
                mistake: `${table} lacks ${kind}.${path}`,
                rules: { ...rules, [table]: { ...kinds, [kind]: paths.filter((other) => other !== path) } },
            })),
        ),
    );
}
