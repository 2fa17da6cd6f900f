import { setTimeout as sleep } from "node:timers/promises";
import pWaitFor from "p-wait-for";

/** Returns whether the condition came true in time. */
export async function until(condition: () => Promise<boolean>, deadlineMs: number, pollMs: number): Promise<boolean> {
    const deadline = performance.now() + deadlineMs;
    let isMet = false;
    // The library's own timeout would abandon a check in flight, which might then take a lock or go on polling.
    await pWaitFor(async () => (isMet = await condition()) || performance.now() > deadline, { interval: pollMs });
    return isMet;
}

export const pause = (milliseconds: number, signal: AbortSignal): Promise<void> =>
    sleep(milliseconds, undefined, { signal }).catch(() => undefined);
