import type { KeeperCosts } from "../alone/keeper";
import { measureOn } from "../support/alone";
import { judge, spread } from "../support/report";

export function benchKeeper(): void {
    benchOn("local", 15);
    benchOn("kubernetes", 30);
}

function benchOn(platform: string, limit: number): void {
    const { seconds, idleMegabytes, idleShareOfCore } = measureOn(platform, "keeper.ts") as KeeperCosts;
    judge(
        `a wiped member votes again, ${platform}: ${spread(seconds)} (each within ${limit} s)`,
        Math.max(...seconds) <= limit,
    );
    judge(`the idle keeper's memory, ${platform}: ${idleMegabytes.toFixed(0)} MB (under 120 MB)`, idleMegabytes < 120);
    judge(`its share of a core: ${(100 * idleShareOfCore).toFixed(2)}% (under 2%)`, idleShareOfCore < 0.02);
}
