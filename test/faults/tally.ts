// The table that a campaign ends with. With FAULT_RESULTS, it also counts the runs of earlier commands.
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BY_CHANCE, END, pointsOf, type Actions } from "./points";
import type { Trial } from "./trial";

const PASSED = ["Converged", "Converged after `replace`", "Named the recovery"];
const [CLEAN, REPLACED, STOPPED] = PASSED;
const UNFINISHED = "Not carried out";
const OUTCOMES: [string, RegExp][] = [
    ["Data lost, or two clusters", /not linearizable|clusters answered|writes that are lost/],
    ["Quorum or voter's node given up", /left \d+ of \d+ voters|was deleted|while it was dead/],
    [UNFINISHED, /^the campaign failed/],
    ["Stuck", /./],
];

type Planned = { seed: number; faults: string[] };

interface Row extends Planned {
    outcome: string;
    /** The points that the run came to up to its first fault, and the one that this fault came at. */
    passed: string[];
    hit: string;
    calls: number;
    harmless: number;
}

/** In the form that FAULT_SEEDS takes. */
function seedsOf(rows: Row[]) {
    const seeds = new Set(rows.map(({ seed }) => seed).sort((a, b) => a - b));
    const lasts = [...seeds].filter((seed) => !seeds.has(seed + 1));
    const firsts = [...seeds].filter((seed) => !seeds.has(seed - 1));
    return firsts.map((first, index) => (first === lasts[index] ? first : `${first}-${lasts[index]}`)).join();
}

export class Tally {
    private readonly own: Row[] = [];
    private readonly file: string | undefined;

    constructor(
        name: string,
        private readonly actions: Record<string, Actions>,
        folder = process.env.FAULT_RESULTS,
    ) {
        if (!folder) return;
        mkdirSync(folder, { recursive: true });
        this.file = join(folder, `${name.replaceAll(" ", "-")}.jsonl`);
    }

    /** Returns a line about it. */
    add({ seed, faults }: Planned, trial: Trial) {
        const {
            violations,
            hasStopped,
            hasReplaced,
            operation,
            points,
            struck,
            harmless,
            answeredCalls: calls,
        } = trial;
        const [failure] = OUTCOMES.find(([, pattern]) => violations.some((line) => pattern.test(line))) ?? [];
        const outcome = failure ?? (hasStopped ? STOPPED : hasReplaced ? REPLACED : CLEAN);
        const passed = points.filter((point) => point !== END).map((point) => `${operation}: ${point}`);
        const hit = points.at(-1)?.endsWith(struck[0]?.action ?? "?") ? `${operation}: ${points.at(-1)}` : "";
        this.keep({ seed, faults, outcome, passed, hit, calls, harmless });
        return [outcome, `${calls} calls`, ...(harmless ? ["harmless"] : []), ...trial.notes, ...violations].join("; ");
    }

    /** For a test that has failed. If it broke off before `add`, it must count all the same. */
    addFailure({ seed, faults }: Planned) {
        if (this.own.some((row) => row.seed === seed)) return;
        this.keep({ seed, faults, outcome: UNFINISHED, passed: [], hit: "", calls: 0, harmless: 0 });
    }

    print() {
        if (this.own.length === 0) return;
        const rows = this.all();
        const failed = rows.filter(({ outcome }) => !PASSED.includes(outcome));
        const lines = [
            ...tableOf(rows),
            `These are seeds ${seedsOf(rows)}.${failed.length > 0 ? ` Seeds ${seedsOf(failed)} failed.` : ""}`,
            `${rows.reduce((sum, { calls }) => sum + calls, 0)} answered calls were checked.`,
            `${rows.reduce((sum, { harmless }) => sum + harmless, 0)} faults found no node to harm or no call to drop.`,
            ...coverageOf(rows, this.actions),
        ];
        console.log(lines.join("\n"));
    }

    private keep(row: Row) {
        this.own.push(row);
        if (this.file) appendFileSync(this.file, `${JSON.stringify(row)}\n`);
    }

    /** A seed that ran twice counts twice, so that a replay cannot hide a failure. */
    private all(): Row[] {
        if (!this.file) return this.own;
        const lines = readFileSync(this.file, "utf8").trim().split("\n");
        return lines.map((line) => JSON.parse(line));
    }
}

/** A run counts under each of its faults. */
function tableOf(all: Row[]) {
    const outcomes = [...PASSED, ...OUTCOMES.map(([name]) => name)];
    const line = (name: string, rows = all.filter(({ faults }) => faults.includes(name))) => [
        name,
        rows.length,
        ...outcomes.map((outcome) => rows.filter((row) => row.outcome === outcome).length),
    ];
    const faults = [...new Set(all.flatMap((row) => row.faults))].sort();
    const heading = ["Fault", "Runs", ...outcomes];
    const table = [heading, heading.map(() => "---"), ...faults.map((fault) => line(fault)), line("All", all)];
    return table.map((cells) => `| ${cells.join(" | ")} |`);
}

function coverageOf(rows: Row[], actions: Record<string, Actions>) {
    const points = Object.entries(actions).flatMap(([operation, all]) =>
        pointsOf(all).map((point) => `${operation}: ${point}`),
    );
    const missed = points.filter((point) => !rows.some(({ hit }) => hit === point));
    const unlisted = [...new Set(rows.flatMap(({ passed }) => passed))].filter(
        (point) => !points.includes(point) && !BY_CHANCE.test(point),
    );
    return [
        `Faults came at ${points.length - missed.length} of ${points.length} points.`,
        ...(missed.length < points.length / 4 ? missed.map((point) => `  Not at ${point}`) : []),
        ...unlisted.map((point) => `  Runs came to a point that is not listed: ${point}`),
    ];
}
