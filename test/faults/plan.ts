// Which runs are made. FAULT_SEEDS chooses them: "17", or "0-7,40".
import { Random } from "../simulation/random";
import { afterPassing, targetOf, type Actions } from "./points";
import type { Fault, Strike } from "./trial";

/** A lower seed has one fault, and these have two or three. */
const SEVERAL_FROM = 1000;
const POINTS_APART = [0, 1, 2, 3, 5, 8, 13, 21];

function seedsIn(ranges: string) {
    if (!/^\d+(-\d+)?(,\d+(-\d+)?)*$/.test(ranges))
        throw new Error(`FAULT_SEEDS is "${ranges}". Give seeds such as "17" or "0-7,40".`);
    return ranges.split(",").flatMap((range) => {
        const [from, to = from] = range.split("-").map(Number);
        if (to < from) throw new Error(`FAULT_SEEDS has the range "${range}". Put the lower seed first.`);
        return Array.from({ length: to - from + 1 }, (_, index) => from + index);
    });
}

function laterStrikes(seed: number, faults: Record<string, Fault>) {
    const random = new Random(seed * 7919);
    const names = Object.keys(faults).filter((name) => !faults[name].flags);
    return Array.from({ length: seed < SEVERAL_FROM ? 0 : 1 + random.below(2) }, () => {
        const [name, isInRepair] = [random.pick(names), random.chance(0.5)];
        const apart = random.pick(POINTS_APART);
        return { name, fault: faults[name], target: afterPassing(isInRepair ? apart + 1 : apart), isInRepair };
    });
}

export function planRuns(actions: Record<string, Actions>, faults: Record<string, Fault>, usualSeeds: string) {
    const [operations, names] = [Object.keys(actions), Object.keys(faults)];
    return seedsIn(process.env.FAULT_SEEDS ?? usualSeeds).map((seed) => {
        const [row, column] = [Math.floor(seed / operations.length), seed % operations.length];
        const operation = operations[column];
        // Shifted, so that a short stretch has many faults too.
        const name = names[(row + 3 * column) % names.length];
        const first = { name, fault: faults[name], target: targetOf(actions[operation], row) };
        const strikes: (Strike & { name: string })[] = [first, ...laterStrikes(seed, faults)];
        const told = strikes.map(
            (each) => `${each.name} ${each.target.point}${each.isInRepair ? " in the repair" : ""}`,
        );
        const title = `seed ${seed}: ${operation} meets ${told.join(", then ")}`;
        return { title, seed, operation, strikes, faults: strikes.map((each) => each.name) };
    });
}
