import { expect } from "vitest";

import { messageOf } from "../../base/errors";

/**
 * Meets the error with this code, does what it advises, and checks that the cluster is healthy afterwards.
 * `advice` is the part of the message that `follow` carries out, so the test fails when the advice changes.
 */
export async function followAdvice(
    code: string,
    story: {
        meet: () => Promise<unknown>;
        advice: RegExp;
        follow: (advised: RegExpExecArray) => Promise<unknown>;
        expectHealthy: () => Promise<unknown>;
    },
) {
    const message = await story.meet().then(() => "(it did not fail)", messageOf);
    expect(message).toContain(`[${code}]`);
    expect(message).toMatch(story.advice);
    await story.follow(story.advice.exec(message)!);
    await story.expectHealthy();
}
