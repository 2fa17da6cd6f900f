// The S3 server is on the bed's own address.
import { describe, expect, test } from "vitest";
import { PodStack } from "../../support/platforms/pod-stack";
import { startEmptyRegistry } from "../../support/platforms/registry";
import { startS3 } from "../../support/backups/s3";
import { tryTheSchedule, tryTheScheduleByPassword } from "../../support/stories/schedule-trial";
import { UP } from "../../support/stack";

const NODE = "10.10.0.1";

describe.concurrent("the up that sets or changes a schedule on pods", () => {
    test("runs the job once, and fails until a snapshot lands", async (context) => {
        const [stack, s3] = await Promise.all([PodStack.create(context), startS3(context, NODE)]);
        await tryTheSchedule(context, stack, s3, (args, size) => stack.declare(`${args}, size: ${size}`));
    });

    test("runs the job by password", async (context) => {
        const [stack, s3] = await Promise.all([PodStack.create(context), startS3(context, NODE)]);
        await tryTheScheduleByPassword(stack, s3, (args) => stack.declare(`size: 1, ${args}`));
    });

    test("names an image that cannot be pulled, and leaves no pod behind", async (context) => {
        const [stack, s3] = await Promise.all([PodStack.create(context), startS3(context, NODE)]);
        stack.pod = `helperImage: "${await startEmptyRegistry(context)}/no-such-image:1"`;
        stack.declare(`size: 1, backup: { s3: ${JSON.stringify(s3.location)}, every: "24h" }`);
        expect(await stack.fails(...UP)).toMatch(
            /cannot start "upload": (ErrImagePull|ImagePullBackOff).*no-such-image/,
        );
        expect(await stack.names("pods")).toEqual([expect.stringMatching(/^pod\/main-0-\w+-0$/)]);
        await stack.destroy();
    });
});
