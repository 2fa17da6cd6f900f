// The table that a campaign ends with.
import { pointsOf, type Actions } from "./points";
import type { Trial } from "./trial";

const OUTCOMES: [string, RegExp][] = [
    ["Data lost, or two clusters", /not linearizable|clusters answered|writes that are lost/],
    ["Quorum or voter's node given up", /left \d+ of \d+ voters|was deleted|while it was dead/],
    ["Stuck", /./],
];
const [CLEAN, STOPPED] = ["Converged", "Named the recovery"];

export class Tally {
    private readonly rows: { fault: string; outcome: string; hit: string; calls: number; isHarmless: boolean }[] = [];

    /** Returns a line about it. */
    add(fault: string, trial: Trial) {
        const { violations, hasStopped, operation, points, struck, isHarmless } = trial;
        const [failure] = OUTCOMES.find(([, pattern]) => violations.some((line) => pattern.test(line))) ?? [];
        const outcome = failure ?? (hasStopped ? STOPPED : CLEAN);
        const hit = points.at(-1)?.endsWith(struck?.action ?? "?") ? `${operation}: ${points.at(-1)}` : "";
        this.rows.push({ fault, outcome, hit, calls: trial.answeredCalls, isHarmless });
        return [
            outcome,
            `${trial.answeredCalls} calls`,
            ...(isHarmless ? ["harmless"] : []),
            ...trial.notes,
            ...violations,
        ].join("; ");
    }

    print(actions: Record<string, Actions>) {
        if (this.rows.length === 0) return;
        const outcomes = [CLEAN, STOPPED, ...OUTCOMES.map(([name]) => name)];
        const line = (name: string, rows: typeof this.rows) => [
            name,
            rows.length,
            ...outcomes.map((outcome) => rows.filter((row) => row.outcome === outcome).length),
        ];
        const faults = [...new Set(this.rows.map(({ fault }) => fault))].sort();
        const heading = ["Fault", "Runs", ...outcomes];
        const table = [
            heading,
            heading.map(() => "---"),
            ...faults.map((fault) =>
                line(
                    fault,
                    this.rows.filter((row) => row.fault === fault),
                ),
            ),
            line("All", this.rows),
        ];
        const points = Object.entries(actions).flatMap(([operation, all]) =>
            pointsOf(all).map((point) => `${operation}: ${point}`),
        );
        const missed = points.filter((point) => !this.rows.some(({ hit }) => hit === point));
        console.log(table.map((cells) => `| ${cells.join(" | ")} |`).join("\n"));
        console.log(`${this.rows.reduce((sum, { calls }) => sum + calls, 0)} answered calls were checked.`);
        console.log(
            `${this.rows.filter((row) => row.isHarmless).length} faults found no node to harm or no call to drop.`,
        );
        console.log(`Faults came at ${points.length - missed.length} of ${points.length} points.`);
        if (missed.length < points.length / 4) console.log(missed.map((point) => `  Not at ${point}`).join("\n"));
    }
}
