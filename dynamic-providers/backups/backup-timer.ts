import { randomUUID } from "node:crypto";
import { installEtcdctl } from "../../drivers/ssh/install";
import { hasTimerOf, installTimer, removeTimerOf, type TimerJob, type TimerOwner } from "../../drivers/ssh/timer";
import type { NodeSpec } from "../../spec/node-spec";
import { changed, known } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { explain } from "../words/cures";
import { reach, type TimerMachine } from "./timer-machine";

export interface TimerInputs extends TimerMachine {
    version: string;
    job: TimerJob;
}

/** A replacement timer uses the same files, perhaps from an earlier run. So a stamp on the machine names the owner. */
export type TimerState = TimerInputs & TimerOwner;

export const backupTimer: Hooks<TimerInputs, TimerState> = {
    async diff(_id, olds, news, run) {
        if (known<NodeSpec>(news.node)?.id !== olds.node.id) return { changes: true, replaces: ["node"] };
        if (changed(olds, news, ["node", "login", "version", "job"]).length > 0) return { changes: true };
        // If another resource's timer has overwritten ours, deleting that resource would leave none, so we reinstall
        // ours. An unreachable machine is no change here: Membership reports it.
        const { session, paths } = reach(olds, run);
        return { changes: !(await hasTimerOf(session, paths, olds).catch(() => true)) };
    },

    create: async (inputs, run) => ({ id: inputs.node.name, state: await install(inputs, run) }),
    update: (_id, olds, news, run) => install(news, run, olds.stamp),

    async delete(_id, state, run) {
        const { session, paths } = reach(state, run);
        // A dead machine must not block its own replacement, so this only warns. Erasing a node removes its timer too.
        await removeTimerOf(session, paths, state).catch((error: unknown) => {
            run.log("warning", `The backup timer of ${state.node.name} could not be removed: ${explain(error)}.`);
        });
    },
};

async function install(inputs: TimerInputs, run: Run, stamp: string = randomUUID()): Promise<TimerState> {
    const { node, version, job } = inputs;
    const { session, paths, options } = reach(inputs, run);
    try {
        await installEtcdctl(session, { ...options, paths, version });
        await installTimer(session, paths, options.ports, version, job, stamp);
    } catch (error) {
        throw new Error(`Could not schedule snapshots on ${node.name}: ${explain(error)}.`);
    }
    return { ...inputs, stamp };
}
