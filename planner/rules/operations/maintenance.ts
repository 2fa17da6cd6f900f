// Beginning and ending a member's maintenance. ../../sparing.ts keeps other runs away from that member.

import { QUICK_CHANGE, type Table } from "../../entries";
import { keepsQuorumWithout, handOverFirst } from "../../facts/stopping";
import type { Rule } from "../../view";
import { drainAndHalt, enterService, refuseUnsafe, resume, targetsOf } from "./turns";

/** The mark comes first, so that a run which follows a killed command does not undo the rest. */
export const beginMaintenance: Rule = (view) => {
    const [node] = targetsOf(view);
    const until = view.desired.operation?.until;
    if (!node || !until || node.done?.includes("halt")) return undefined;
    if (view.alarmed) return { kind: "blocked", code: "alarm" };
    if (!keepsQuorumWithout(view, node)) return refuseUnsafe(view, node);
    // Stopping it would discard the only files that it has.
    if (node.running && node.lostData) return { kind: "blocked", code: "cannot-restart", node: node.id };
    if (node.maintenance?.until !== until) return { kind: "begin-maintenance", node: node.id, until };
    return node.running ? (handOverFirst(view, node) ?? drainAndHalt(node)) : undefined;
};

/** The mark goes first if it can, so that a member which does not come back can be replaced. */
export const endMaintenance: Rule = (view) => {
    const [node] = targetsOf(view);
    if (node?.maintenance && view.quorum) return { kind: "end-maintenance", node: node.id };
    return node && !node.ready && !node.starts && !node.done?.includes("resume") ? resume(node) : undefined;
};

export const listAfterMaintenance: Rule = (view) => targetsOf(view).map(enterService).find(Boolean);

declare module "../../decisions" {
    interface Steps {
        "begin-maintenance": OnNode & { until: string };
        "end-maintenance": OnNode;
    }
    interface Actions {
        "begin-maintenance": OnNode & { until: string };
        "end-maintenance": OnNode;
    }
}

type Kind = "begin-maintenance" | "end-maintenance";

export const table: Table<Kind, Kind> = {
    steps: {
        "begin-maintenance": {
            traits: QUICK_CHANGE,
            words: ({ node, until }) => `mark ${node.name} as in maintenance until ${until}`,
            actions: ({ node, until }) => [{ do: "begin-maintenance", node: node.id, until }],
        },
        "end-maintenance": {
            traits: QUICK_CHANGE,
            words: ({ node }) => `end the maintenance of ${node.name}`,
            actions: ({ node }) => [{ do: "end-maintenance", node: node.id }],
        },
    },
    effects: {
        "begin-maintenance": (model, { node, until }) => void (model.node(node).maintenance = { until }),
        "end-maintenance": (model, { node }) => void (model.node(node).maintenance = undefined),
    },
};
