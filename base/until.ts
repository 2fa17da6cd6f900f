import { setTimeout as sleep } from "node:timers/promises";

/** Returns whether the condition came true in time. */
export async function until(condition: () => Promise<boolean>, deadlineMs: number, pollMs: number): Promise<boolean> {
    const deadline = performance.now() + deadlineMs;
    while (!(await condition())) {
        if (performance.now() > deadline) return false;
        await sleep(pollMs);
    }
    return true;
}
