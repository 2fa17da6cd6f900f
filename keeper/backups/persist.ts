// Keeps one part of the backups going, whatever fails.
import { messageOf } from "../../base/errors";
import { pause } from "../../base/until";

/** An election or a restart is over by then, and is no fault. */
const FAULT_AFTER_MS = 5000;
const FIRST_PAUSE_MS = 250;

export interface Persistence {
    signal: AbortSignal;
    longestPauseMs: number;
    /** Takes a fault that lasts, and undefined once it is over. */
    report: (fault: string | undefined) => void;
}

/** Calls `work` again and again. Work that never ends by itself calls `hasWorked` to show that a fault is over. */
export async function persist(
    { signal, longestPauseMs, report }: Persistence,
    work: (hasWorked: () => void) => Promise<void>,
): Promise<void> {
    let failingSince: number | undefined;
    const hasWorked = (): void => {
        failingSince = undefined;
        report(undefined);
    };
    const fail = (error: unknown): Promise<void> | undefined => {
        if (signal.aborted) return undefined;
        const lasted = performance.now() - (failingSince ??= performance.now());
        if (lasted >= FAULT_AFTER_MS) report(messageOf(error));
        return pause(Math.min(longestPauseMs, FIRST_PAUSE_MS + lasted / 2), signal);
    };
    while (!signal.aborted) await work(hasWorked).then(hasWorked, fail);
    report(undefined);
}
