import { describe, test } from "vitest";
import { HostStack } from "../support/platforms/host-stack";
import { startS3 } from "../support/backups/s3";
import { backUpOnSchedule, surviveTheWorstDay } from "../support/stories/worst-day";

const BRIDGE = "10.20.0.1";

describe.concurrent("machines", () => {
    test("are backed up, restored, and recovered from two lost disks", async (context) => {
        const [stack, s3] = await Promise.all([HostStack.create(context), startS3(context, BRIDGE)]);
        await stack.boot("a b c");
        stack.shared = { dataDir: "/srv/it's $HOME" };
        const machineOf = ({ name }: { name: string }) => stack.machines[name.split("-")[1]];
        await surviveTheWorstDay(stack.on("a b c"), s3, {
            crash: (member) => machineOf(member).reboot(),
            wipe: (member) => machineOf(member).run("systemctl stop 'etcd-*.service'; rm -r /srv/*/etcd-*/data"),
        });
    });

    test("are backed up by a timer", async (context) => {
        const [stack, s3] = await Promise.all([HostStack.create(context), startS3(context, BRIDGE)]);
        await stack.boot("a b");
        stack.shared = { dataDir: "/srv/it's $HOME" };
        await backUpOnSchedule(stack.on("a b"), s3);
    });
});
