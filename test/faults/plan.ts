// Which runs are made. FAULT_SEEDS chooses them: "17", or "0-7,40".
import { targetOf, type Actions } from "./points";

/** By default, enough seeds to pair each operation with each fault `laps` times. */
export function planRuns(actions: Record<string, Actions>, faults: string[], laps: number) {
    const operations = Object.keys(actions);
    const ranges = process.env.FAULT_SEEDS ?? `0-${laps * operations.length * faults.length - 1}`;
    if (!/^\d+(-\d+)?(,\d+(-\d+)?)*$/.test(ranges))
        throw new Error(`FAULT_SEEDS is "${ranges}". Give seeds such as "17" or "0-7,40".`);
    const seeds = ranges.split(",").flatMap((range) => {
        const [from, to = from] = range.split("-").map(Number);
        if (to < from) throw new Error(`FAULT_SEEDS has the range "${range}". Put the lower seed first.`);
        return Array.from({ length: to - from + 1 }, (_, index) => from + index);
    });
    return seeds.map((seed) => {
        const [row, column] = [Math.floor(seed / operations.length), seed % operations.length];
        const operation = operations[column];
        // Shifted, so that a short stretch has many faults too.
        const fault = faults[(row + 3 * column) % faults.length];
        const target = targetOf(actions[operation], row);
        return { seed, operation, fault, point: target.point, target };
    });
}
