import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { BackupCosts } from "../alone/backups";
import { measureOn } from "../support/alone";
import { judge, median } from "../support/report";
import { ROOT } from "../support/stack";

export function benchBackups(): void {
    execFileSync(join(ROOT, "tools/install"), ["seaweedfs"], { stdio: "inherit" });
    const { paced, flatOut, mostSecondsBehind, keeperMegabytes, replaySeconds, keysRestore, ...rest } = measureOn(
        "local",
        "backups.ts",
    ) as BackupCosts;
    const lossOf = (rates: typeof paced): number => 100 * (1 - median(rates.with) / median(rates.without));
    const textOf = (rates: typeof paced): string =>
        `${median(rates.with).toFixed(0)} writes a second against ${median(rates.without).toFixed(0)}, a loss of ${lossOf(rates).toFixed(1)}%`;
    judge(`the store is at most ${mostSecondsBehind.toFixed(1)} s behind (at most 5 s)`, mostSecondsBehind <= 5);
    judge(`with a continuous backup, clients make ${textOf(paced)} (under 5%)`, lossOf(paced) < 5);
    console.log(`        clients that never pause make ${textOf(flatOut)}`);
    judge(`a million changes replay in ${replaySeconds.toFixed(0)} s (under 120 s)`, replaySeconds < 120);
    judge(
        `the keeper's memory at ${rest.databaseMegabytes.toFixed(0)} MB: ${keeperMegabytes.toFixed(0)} MB (under 250 MB)`,
        keeperMegabytes < 250,
    );
    judge(
        `\`keys restore\` of 100,000 keys: ${keysRestore.seconds.toFixed(0)} s, ${keysRestore.megabytes.toFixed(0)} MB (under 250 MB)`,
        keysRestore.megabytes < 250,
    );
}
