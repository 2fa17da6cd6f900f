// The keeper's own loop in this process, on a Bed's real etcd.
import { keep } from "../../keeper/keeper";
import type { LogEntry } from "../../keeper/reporter";
import { keeperKitOf } from "../../reconciler/stored/keeper-kit";
import type { KeeperOptions } from "../../spec/keeper-kit";
import { DUTIES } from "../../spec/parts/keeper";
import { BLANK_ARGUMENTS, type Spec } from "../../spec/spec";
import type { Bed } from "../support/bed";
import { until } from "../support/system/waiting";
import type { Cleanup } from "../support/system/scratch";

export function kitFor(bed: Bed, options: Partial<KeeperOptions> = {}) {
    const { version = BLANK_ARGUMENTS.version, ...given } = bed.defaults;
    const spec = {
        ...BLANK_ARGUMENTS,
        ...given,
        version,
        identity: bed.identity,
        nodes: bed.status.nodes,
        owner: "",
    } as Spec;
    // As it comes from a file.
    return JSON.parse(JSON.stringify(keeperKitOf(spec, bed.status, { name: "k", duties: [...DUTIES], ...options })));
}

export function startKeeper(context: Cleanup, bed: Bed, options: Partial<KeeperOptions> = {}) {
    const log: LogEntry[] = [];
    const stopping = new AbortController();
    const running = keep(kitFor(bed, options), {
        connect: () => bed.connections(),
        write: (line) => log.push(JSON.parse(line)),
        signal: stopping.signal,
    });
    const stop = () => (stopping.abort(), running);
    context.onTestFinished(stop);
    context.onTestFinished(({ task }) => {
        if (task.result?.state === "fail") console.log(log.map((entry) => JSON.stringify(entry)).join("\n"));
    });
    const eventsOf = (event: string) => log.filter((entry) => entry.event === event);
    const repairs = () => eventsOf("repair").map(({ repair, member, result }) => `${repair} ${member}: ${result}`);
    return {
        stop,
        repairs,
        steps: () => eventsOf("step").map(({ message }) => message),
        /** Returns the message of that state. */
        async reaches(state: string) {
            const isThere = () => log.findLast(({ event }) => event === "state" || event === "step");
            return (await until(`the keeper is ${state}`, () => isThere()?.state === state && isThere(), 120_000))
                .message;
        },
        ends: (repair: string, times = 1) =>
            until(
                `it has logged "${repair}"`,
                () => repairs().filter((line) => line === repair).length >= times,
                120_000,
            ),
    };
}
