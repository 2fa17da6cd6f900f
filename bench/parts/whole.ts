// A whole `pulumi up`, beside one of an idle stack: the same graph of resources, with hooks that do nothing.
import { join } from "node:path";
import { judge, median, ROUNDS, spread } from "../support/report";
import { BenchStack } from "../support/stack";
import { inWorkspace } from "../support/workspace";

type Pair = Record<"ours" | "idle", number>;

/** The seconds of each `up` after the first, which creates a cluster of the first size. */
function timeSizes(...sizes: number[]): Promise<Pair[]> {
    return inWorkspace(async (folder) => {
        const [stack, copy] = [await BenchStack.create(folder), await BenchStack.create(join(folder, "idle"))];
        const pairs: Pair[] = [];
        for (const size of sizes) {
            const ours = (await stack.cluster(size).up()).total;
            pairs.push({ ours, idle: (await copy.idleCopyOf(await stack.resources()).up()).total });
        }
        return pairs.slice(1);
    });
}

function judgeExtra(what: string, pairs: Pair[], limit: number): void {
    const [ours, idle] = [pairs.map((pair) => pair.ours), pairs.map((pair) => pair.idle)];
    const extra = median(ours) - median(idle);
    const figures = `${spread(ours)}, idle stack ${spread(idle)}: ${extra.toFixed(2)} s more`;
    judge(`${what}: ${figures} (at most ${limit} s)`, extra <= limit);
}

export async function benchWhole(): Promise<void> {
    judgeExtra("no change", await timeSizes(...Array<number>(2 * ROUNDS + 2).fill(3)), 0.5);
    const growths: Pair[] = [];
    for (let round = 0; round < 2 * ROUNDS + 1; round++) growths.push(...(await timeSizes(1, 5)));
    judgeExtra("1 → 5", growths, 1.2);
}
