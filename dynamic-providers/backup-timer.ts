import type { NodeSpec } from "../drivers/driver";
import { SshDriver } from "../drivers/ssh/driver";
import type { SshLogin } from "../drivers/ssh/login";
import type { TimerJob } from "../drivers/ssh/timer";
import { messageOf } from "../etcd/errors";
import type { Hooks } from "./hooks";
import { changed, known } from "./unknown";

export interface TimerInputs {
    node: NodeSpec;
    login: SshLogin;
    version: string;
    job: TimerJob;
}

/** Nodes whose timer the program declares. Under `--replace`, the old resource's delete must leave those alone. */
const declared = new Set<string>();

export const backupTimer: Hooks<TimerInputs, TimerInputs> = {
    diff(_id, olds, news) {
        if (known<NodeSpec>(news.node)?.id !== olds.node.id) return { changes: true, replaces: ["node"] };
        return { changes: changed(olds, news, ["node", "login", "version", "job"]).length > 0 };
    },

    create: async (inputs) => ({ id: inputs.node.name, state: await install(inputs) }),
    update: (_id, _olds, news) => install(news),

    async delete(_id, { node, login }, host) {
        if (declared.has(node.peerUrl)) return;
        // A machine that is gone must not hold up its own replacement. Erasing a node takes its timer too.
        await new SshDriver(node, login).unschedule().catch((error: unknown) => {
            host.log("warning", `The backup timer of ${node.name} could not be removed: ${messageOf(error)}.`);
        });
    },
};

async function install(inputs: TimerInputs): Promise<TimerInputs> {
    const { node, login, version, job } = inputs;
    declared.add(node.peerUrl);
    await new SshDriver(node, login).schedule(version, job).catch((error: unknown) => {
        throw new Error(`Could not schedule snapshots on ${node.name}: ${messageOf(error)}.`);
    });
    return inputs;
}
