import { judge } from "../support/report";
import { BenchStack, type Timing } from "../support/stack";
import { inWorkspace } from "../support/workspace";

export async function benchMany(): Promise<void> {
    const create = (count: number): Promise<Timing> =>
        inWorkspace(async (folder) => (await BenchStack.create(folder)).clusters(count).up());
    const [one, ten] = [await create(1), await create(10)];
    judge(
        `creating 10 clusters takes ${ten.total.toFixed(1)} s and one ${one.total.toFixed(1)} s, with ${ten.reconciledAtOnce} reconciling at once`,
        ten.reconciledAtOnce > 1,
    );
    judge(
        `the provider's peak memory: ${ten.megabytes.toFixed(0)} MB for 10, ${one.megabytes.toFixed(0)} MB for one (at most 10×)`,
        ten.megabytes <= 10 * one.megabytes,
    );
}
