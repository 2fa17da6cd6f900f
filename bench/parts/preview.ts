// A preview with no change, at few keys and at many.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Connection } from "../../etcd/client/connection";
import { judge, median, ROUNDS, spread } from "../support/report";
import { BenchStack } from "../support/stack";
import { driverOf, inWorkspace } from "../support/workspace";

const KEYS = { few: 1000, many: 1_000_000, perTransaction: 125 };
const VALUE = Buffer.alloc(256, "v");
const WRITERS = 8;

async function stackWith(keys: number, folder: string): Promise<BenchStack> {
    const stack = (await BenchStack.create(folder)).cluster(3);
    await stack.up();
    const { layout } = driverOf(join(folder, "nodes", readdirSync(join(folder, "nodes"))[0] ?? ""));
    const connection = new Connection(layout.listen.client, { pki: await stack.pki() });
    let written = 0;
    const put = (): object => ({ request_put: { key: Buffer.from(`/bench/${written++}`), value: VALUE } });
    const write = async (): Promise<void> => {
        while (written < keys) await connection.kv.txn({ success: Array.from({ length: KEYS.perTransaction }, put) });
    };
    await Promise.all(Array.from({ length: WRITERS }, write));
    connection.close();
    return stack;
}

async function timePreview(stack: BenchStack): Promise<number> {
    const { seconds, output } = await stack.preview();
    if (/to update|warning/.test(output)) throw new Error(`The preview has found something:\n${output}`);
    return seconds;
}

export function benchPreview(): Promise<void> {
    return inWorkspace((forFew) =>
        inWorkspace(async (forMany) => {
            const [small, large] = [await stackWith(KEYS.few, forFew), await stackWith(KEYS.many, forMany)];
            const [few, many]: [number[], number[]] = [[], []];
            for (let round = 0; round < 3 * ROUNDS; round++) {
                few.push(await timePreview(small));
                many.push(await timePreview(large));
            }
            const extra = median(many) - median(few);
            judge(
                `a preview at 1,000,000 keys: ${spread(many)}, at 1,000 ${spread(few)}: ${extra.toFixed(2)} s more (at most 0.5 s)`,
                extra <= 0.5,
            );
        }),
    );
}
