import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { until } from "./waiting";
import { keeperPidsUnder, killEtcdUnder, signalIfAlive } from "./processes";

export type Cleanup = Pick<TestContext, "onTestFinished">;

/** A folder that goes when the test ends, with every etcd that runs from it. */
export function scratchFolder({ onTestFinished }: Cleanup) {
    const folder = mkdtempSync(join(process.env.TEST_FOLDER!, "t-"));
    onTestFinished(async () => {
        // First, or it would start the members again.
        await until(
            "its keepers have ended",
            () => keeperPidsUnder(folder).map((pid) => signalIfAlive(pid, "SIGKILL")).length === 0,
        );
        await killEtcdUnder(folder);
        rmSync(folder, { recursive: true, force: true });
    });
    return folder;
}
