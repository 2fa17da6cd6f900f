// When a repair that has failed is tried again.
import type { Repair } from "../planner/desired";
import type { Attempt } from "../reconciler/stored/keeper-records";

/** After the first try, the second, and so on. The first is short, since the keeper may only have been killed. */
const DELAYS_MS = [5000, 30_000, 2 * 60_000, 10 * 60_000, 30 * 60_000];

export const isSameRepair = (one: Repair, other: Repair): boolean => one.kind === other.kind && one.node === other.node;

/** A renewal disturbs nothing. A defragmentation fails while the database is full, and works once keys have gone. */
const NEVER_GIVEN_UP: Repair["kind"][] = ["renew", "defragment"];

/** In milliseconds since 1970. Infinity once the keeper has given up. */
export function retryTimeOf({ kind, count, at }: Attempt): number {
    const delay = DELAYS_MS[count - 1] ?? (NEVER_GIVEN_UP.includes(kind) ? Math.max(...DELAYS_MS) : Infinity);
    return Date.parse(at) + delay;
}

/** Any run of the stack may have cured the cause, so each generation of the spec begins anew. */
export const attemptsIn = (attempts: Attempt[], generation: number): Attempt[] =>
    attempts.filter((attempt) => attempt.generation === generation);

export const restingAmong = (attempts: Attempt[], now: number): Attempt[] =>
    attempts.filter((attempt) => retryTimeOf(attempt) > now);

export const givenUpAmong = (attempts: Attempt[]): Attempt[] =>
    attempts.filter((attempt) => retryTimeOf(attempt) === Infinity);

export function withAttempt(attempts: Attempt[], repair: Repair, generation: number, at: string): Attempt[] {
    const present = attemptsIn(attempts, generation);
    const count = (present.find((attempt) => isSameRepair(attempt, repair))?.count ?? 0) + 1;
    return [...present.filter((attempt) => !isSameRepair(attempt, repair)), { ...repair, generation, count, at }];
}
