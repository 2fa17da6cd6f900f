import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";

export async function until<Value>(
    what: string,
    look: () => Value | Promise<Value>,
    deadlineMs = 60_000,
    paceMs = 100,
) {
    const deadline = performance.now() + deadlineMs;
    for (;;) {
        const value = await look();
        if (value) return value;
        if (performance.now() > deadline) throw new Error(`Waited ${deadlineMs / 1000} s in vain until ${what}.`);
        await sleep(paceMs);
    }
}

/** Like `expect.poll`, which a helper cannot use in a concurrent test. */
export async function expectEventually<Value>(look: () => Promise<Value>, expected: Value, deadlineMs = 120_000) {
    const deadline = performance.now() + deadlineMs;
    let seen = await look();
    for (; !isDeepStrictEqual(seen, expected) && performance.now() < deadline; seen = await look()) await sleep(300);
    expect(seen).toEqual(expected);
}
