// The last word on every decision while a member is in maintenance. Rules that can work around that member do so. This
// catches all that the others would do to it, or to the quorum while it may go down at any moment.

import { isEnd, type Decision, type Step } from "./decisions";
import { entryOf } from "./table";
import { keepsQuorumWithout } from "./facts/stopping";
import { nodeIn, type View } from "./view";

const CHANGES_MEMBERS: readonly Step["kind"][] = ["add", "promote", "remove", "end", "fence", "disown"];

export function blockIfInMaintenance(decision: Decision, view: View): Decision {
    const spared = view.nodes.find(({ inMaintenance }) => inMaintenance);
    return spared && mustWait(decision, view) ? { kind: "blocked", code: "in-maintenance", node: spared.id } : decision;
}

function mustWait(decision: Decision, view: View): boolean {
    // The member in maintenance may bring the quorum back, so its end is the advice to give.
    if (isEnd(decision)) return decision.code === "no-quorum" || decision.code === "not-safe";
    const node = "node" in decision ? nodeIn(view, decision.node) : undefined;
    if (decision.kind === "wait") return node?.inMaintenance ?? false;
    if (node?.inMaintenance) return decision.kind !== "record";
    const { pauses } = entryOf(decision).traits;
    if (CHANGES_MEMBERS.includes(decision.kind) || pauses === "cluster") return true;
    // A member that does not answer us may still vote.
    return pauses === "member" && !!node?.running && (node.ready || (!!view.quorum && !keepsQuorumWithout(view, node)));
}
