// Pieces that many messages share.
import type { Desired } from "../../planner/desired";
import type { ObservedNode } from "../../planner/observed";
import type { View } from "../../planner/view";
import type { Outcome } from "../../reconciler/outcome";
import { stateOf } from "../../reconciler/report/states";

export type Logs = Outcome["logs"];

export const lines = (...all: string[]): string => all.join("\n");
export const namesOf = (nodes: ObservedNode[]): string => nodes.map(({ name }) => name).join(", ");
const COMMANDS: Partial<Record<Desired["intent"], string>> = {
    destroy: "pulumi destroy",
    restart: "etcd-cluster restart",
    each: "etcd-cluster each",
    "begin-maintenance": "etcd-cluster maintenance start",
    "end-maintenance": "etcd-cluster maintenance end",
};

export const commandOf = ({ intent }: Desired): string => COMMANDS[intent] ?? "pulumi up";

/** One line for each node, and the log of each that has failed. */
export function states({ nodes }: View, logs: Logs): string[] {
    return nodes.flatMap((node) => [
        `  ${node.name}: ${stateOf(node)}${node.failure ? `; ${node.failure.reason}` : ""}${node.rolledBack ? "; it was put back as it was before the change" : ""}`,
        ...logOf(node, logs).map((line) => `    ${line}`),
    ]);
}

export function logOf({ id, name, logLocation }: ObservedNode, logs: Logs): string[] {
    const log = logs[id] ?? [];
    if (log.length === 0) return [];
    const whole = logLocation ? [`The whole log: ${logLocation}`] : [];
    return [`The last lines of the log of ${name}:`, ...log.map((line) => `  | ${line}`), ...whole];
}

/** How to get a new member in place of this one. `replace` would rebuild it on the same machine, which may be the fault. */
export function replacing({ name, adopted, isOnListedMachine, inspection }: ObservedNode): string {
    if (adopted) return "set `adopt.retire`";
    if (!isOnListedMachine || inspection === "seen") return `add "${name}" to the cluster's \`replace\` argument`;
    const swap = "take its machine off the platform's list (`hosts`) and add a new one";
    return inspection === "foreign" ? swap : `${swap}, and add "${name}" to the cluster's \`forceDelete\` argument`;
}
