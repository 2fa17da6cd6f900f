// The S3 server is on the bed's own address.
import { describe, test } from "vitest";
import { PodStack } from "../../support/platforms/pod-stack";
import { startS3 } from "../../support/backups/s3";
import { backUpOnSchedule, surviveTheWorstDay } from "../../support/stories/worst-day";

const NODE = "10.10.0.1";

describe.concurrent("pods", () => {
    test("are backed up, restored, and recovered from two lost volumes", async (context) => {
        const [stack, s3] = await Promise.all([PodStack.create(context), startS3(context, NODE)]);
        await surviveTheWorstDay(stack, s3, {
            crash: ({ name }) => stack.kubectl("delete", "pod", `${name}-0`),
            async wipe({ name }) {
                await stack.kubectl("delete", "pvc", `data-${name}-0`, "--wait=false");
                await stack.kubectl("delete", "pod", `${name}-0`);
            },
        });
    });

    test("are backed up by a CronJob", async (context) => {
        const [stack, s3] = await Promise.all([PodStack.create(context), startS3(context, NODE)]);
        await backUpOnSchedule(stack, s3);
    });
});
