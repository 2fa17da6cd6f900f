import { randomUUID } from "node:crypto";
import { installEtcdctl } from "../../drivers/ssh/install";
import {
    driftOfTimer,
    installTimer,
    removeTimerOf,
    type TimerJob,
    type TimerOwner,
} from "../../drivers/ssh/backup/timer";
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
        const changes = changed(olds, news, ["node", "login", "version", "job"]);
        if (changes.includes("login")) return { changes: true };
        // Look for drift even if the job has changed, since every preview that updates the cluster shows it as changed.
        // Another resource's timer counts as drift, since deleting that resource would leave none.
        // Membership reports a machine that is down.
        const { session, paths, options } = reach(olds, run);
        const drift = await driftOfTimer(session, { ...olds, paths, ports: options.ports }).catch(() => []);
        if (drift.length > 0) {
            const found = `The backup timer of ${olds.node.name} is not as it was installed: ${drift.join("; ")}.`;
            run.log("warning", `${found} \`pulumi up\` puts it back.`);
        }
        return { changes: changes.length > 0 || drift.length > 0 };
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
        await installTimer(session, { paths, ports: options.ports, version, job, stamp });
    } catch (error) {
        throw new Error(`Could not schedule snapshots on ${node.name}: ${explain(error)}.`);
    }
    return { ...inputs, stamp };
}
