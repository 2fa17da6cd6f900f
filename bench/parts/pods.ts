import type { Births } from "../alone/pods";
import { measureOn } from "../support/alone";
import { judge, median, spread } from "../support/report";

export function benchPods(): void {
    const { ours, plain } = measureOn("kubernetes", "pods.ts") as Births;
    const ratio = median(ours) / median(plain);
    judge(
        `three pods serve after ${spread(ours)}, a plain StatefulSet's after ${spread(plain)}: ${ratio.toFixed(2)}× (at most 1.5×)`,
        ratio <= 1.5,
    );
}
