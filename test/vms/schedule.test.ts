import { describe, expect, test } from "vitest";
import { Session } from "../../drivers/ssh/connection/session";
import { install } from "../../drivers/ssh/install";
import { recordOf } from "../../drivers/ssh/installed/homes";
import { pathsOf } from "../../drivers/ssh/paths";
import { installTimer } from "../../drivers/ssh/backup/timer";
import { backupTimer, type TimerInputs, type TimerState } from "../../dynamic-providers/backups/backup-timer";
import { Run } from "../../dynamic-providers/host/run";
import { DEFAULT_PORTS } from "../../etcd/config/ports";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import type { NodeSpec } from "../../spec/node-spec";
import { startS3 } from "../support/backups/s3";
import { HostStack } from "../support/platforms/host-stack";
import type { Cleanup } from "../support/system/scratch";
import { tryTheSchedule, tryTheScheduleByPassword } from "../support/stories/schedule-trial";

const BRIDGE = "10.20.0.1";

const newRun = () => new Run({ log: (_kind, line) => expect.unreachable(line) });

/** A machine with a parked node. */
async function prepareMachine(context: Cleanup) {
    const stack = await HostStack.create(context);
    await stack.boot("a");
    const { address } = stack.machines.a;
    const login = { address, port: 22, user: "ops", sudo: true, privateKey: stack.key.privateKey };
    const [session, paths] = [new Session(login, newRun().connections), pathsOf(`https://${address}:2380`, "/var/lib")];
    const homes = { present: recordOf(paths, []), wanted: paths, beforeUnits: "" };
    await install(session, { paths, version: DEFAULT_VERSION }, homes);

    const inputs = (cluster = "ours"): TimerInputs => ({
        node: {
            id: `${address}:2380`,
            name: "main-a",
            peerUrl: `https://${address}:2380`,
            clientUrl: `https://${address}:2379`,
            driver: "ssh",
            options: { dataDir: "/var/lib", ports: { ...DEFAULT_PORTS }, metricsHost: "127.0.0.1" },
        } satisfies NodeSpec,
        login,
        version: DEFAULT_VERSION,
        job: { everyMinutes: 1440, files: { "upload.sh": `echo ${cluster}` } },
    });
    return {
        inputs,
        create: async (cluster?: string) => (await backupTimer.create(inputs(cluster), newRun())).state,
        /** As before there were stamps. */
        async createUnstamped(cluster?: string): Promise<TimerState> {
            await installTimer(session, { ...inputs(cluster), paths, ports: DEFAULT_PORTS });
            return inputs(cluster);
        },
        remove: async (state: TimerState) => backupTimer.delete!("main-a", state, newRun()),
        hasTimer: async () =>
            (await stack.machines.a.run(`systemctl is-active ${paths.name}-backup.timer || true`)) === "active\n",
    };
}

describe("the delete of a backup timer", () => {
    test("in a later run leaves the timer of a successor or of another stack, and removes its own", async (context) => {
        const { create, createUnstamped, remove, hasTimer } = await prepareMachine(context);
        const cases = {
            "a successor": [create, create],
            "a successor to an unstamped one": [createUnstamped, create],
            "another stack": [create, () => create("theirs")],
            "another stack, unstamped": [create, () => createUnstamped("theirs")],
            "another stack, both unstamped": [createUnstamped, () => createUnstamped("theirs")],
        };
        for (const [name, [first, second]] of Object.entries(cases)) {
            const [old, live] = [await first(), await second()];
            await remove(old);
            expect.soft(await hasTimer(), name).toBe(true);
            await remove(live);
            expect.soft(await hasTimer(), name).toBe(false);
        }
    });

    test("leaves the timer to its predecessor, when a rename that was interrupted is taken back", async (context) => {
        const { inputs, create, remove, hasTimer } = await prepareMachine(context);
        const [old, dropped] = [await create(), await create()];
        expect(await backupTimer.diff("main-a", old, inputs(), new Run({ log: () => {} }))).toEqual({ changes: true });
        const kept = await backupTimer.update!("main-a", old, inputs(), newRun());
        await remove(dropped);
        expect(await hasTimer()).toBe(true);
        expect(await backupTimer.diff("main-a", kept, inputs(), newRun())).toEqual({ changes: false });
    });
});

test("the up that sets or changes a schedule on machines runs the job once, and fails until a snapshot lands", async (context) => {
    const [stack, s3] = await Promise.all([HostStack.create(context), startS3(context, BRIDGE)]);
    await stack.boot("a b c");
    await tryTheSchedule(context, stack, s3, (args, size) => stack.on(["a", "b", "c"].slice(0, size).join(" "), args));
});

test("the job on a machine logs in by password", async (context) => {
    const [stack, s3] = await Promise.all([HostStack.create(context), startS3(context, BRIDGE)]);
    await stack.boot("a");
    await tryTheScheduleByPassword(stack, s3, (args) => stack.on("a", args));
});
