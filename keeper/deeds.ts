// Judges a repair by how the cluster was when its run ended.
import { suspectsOf } from "../planner/rules/members/corruption";
import type { Repair } from "../planner/desired";
import { nodeIn, type View } from "../planner/view";
import type { Outcome } from "../reconciler/outcome";
import type { Deed } from "../reconciler/stored/keeper-records";
import { conditionOf } from "./words";

export function deedOf(keeper: string, repair: Repair, outcome: Outcome): Deed {
    const { name: member, failure } = nodeIn(outcome.view, repair.node);
    const deed = { at: new Date().toISOString(), keeper, repair: repair.kind, member };
    if (hasWorked(repair, outcome.view)) return { ...deed, result: "done" };
    const isLeft = !failure && outcome.code === "held" && outcome.hold !== "unhealed";
    const [reason] = (failure?.reason ?? conditionOf(outcome).message).split("\n");
    return { ...deed, result: isLeft ? "left" : "failed", reason };
}

function hasWorked({ kind, node: id }: Repair, view: View): boolean {
    const node = nodeIn(view, id);
    const { ready, member, lostData, certificates, done } = node;
    // Short-lived certificates may be due again already. Only expired or unusable ones mean that the renewal has failed.
    if (kind === "renew") return done?.includes("renew") === true && (!certificates || certificates.state === "due");
    if (kind === "defragment") return done?.includes("defragment") === true && !view.alarmed;
    return ready && member?.isLearner === false && !lostData && !suspectsOf(view).suspects.includes(node);
}
