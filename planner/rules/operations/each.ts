// Running an operator's command on each member's machine in turn, with etcd stopped there.

import { NO_EFFECT, QUICK_CHANGE, type Table } from "../../entries";
import { withNode } from "../../history";
import type { Rule } from "../../view";
import { beforeStopping, drainAndHalt, enterService, resume, targetsOf } from "./turns";

/** The member is started again even after a command that has failed. */
export const finishTurn: Rule = (view) => {
    for (const node of targetsOf(view)) {
        const { id, command, done = [], ready, starts } = node;
        if (done.includes("halt") && !command) return { kind: "run-command", node: id };
        if (command && !ready && !starts && !done.includes("resume")) return resume(node);
    }
    return undefined;
};

export const listReturned: Rule = ({ readyVoters, history }) =>
    readyVoters
        .filter(({ command, done }) => command ?? (history.isWindingDown && done?.includes("unlist")))
        .map(enterService)
        .find(Boolean);

export const reportCommand: Rule = ({ nodes }) => {
    const node = nodes.find(({ command }) => command?.error);
    return node && { kind: "blocked", code: "command-failed", node: node.id };
};

export const beginTurn: Rule = (view) => {
    const waiting = view.history.isWindingDown ? [] : targetsOf(view).filter(({ command }) => !command);
    // A member that is out of the endpoint keeps its turn, even if it has become the leader since.
    const node = waiting.find(({ done }) => done?.includes("unlist")) ?? waiting[0];
    return node && (beforeStopping(view, node) ?? drainAndHalt(node));
};

declare module "../../decisions" {
    interface Steps {
        "run-command": OnNode;
    }
    interface Actions {
        /** Returns once the command has ended, and the machine is up with no reboot to come. */
        "run-command": OnNode;
    }
}

export const table: Table<"run-command", "run-command"> = {
    steps: {
        "run-command": {
            traits: { ...QUICK_CHANGE, blamesNode: true },
            words: ({ node }) => `run the command for ${node.name}`,
            actions: ({ node }) => [{ do: "run-command", node: node.id }],
            // Unlike our own actions, a user's command may not be safe to repeat. So it counts as run even if it fails.
            remember: (history, { node }, _succeeded, error) => withNode(history, node, { command: { error } }),
        },
    },
    effects: { "run-command": NO_EFFECT },
};
