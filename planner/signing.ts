// While an outside signer is down, a run does all that it can, and stops before a step that it could not finish.

import { isEnd, type Action, type Decision } from "./decisions";
import { hasFitCertificates } from "./facts/certificates";
import { closeConnections, spreadRevocations } from "./rules/upkeep/revoking";
import { actionsOf } from "./table";
import { nodeIn, type View } from "./view";

export function blockIfSignerDown(decision: Decision, view: View): Decision {
    if (view.observed.signerFault === undefined || decision.kind === "wait") return decision;
    const isHeld = isEnd(decision)
        ? decision.code === "signer-down"
        : actionsOf(decision, view).some((action) => needsSigner(action, view));
    if (!isHeld) return decision;
    // A leaked key must not wait behind a join.
    const revoking = view.desired.intent === "keep" ? undefined : (spreadRevocations(view) ?? closeConnections(view));
    return revoking ?? { kind: "blocked", code: "signer-down" };
}

function needsSigner(action: Action, view: View): boolean {
    if (action.do === "issue") return !hasFitCertificates(nodeIn(view, action.node), view.desired);
    // No member could join the new cluster. One member is still better than none, if there is no quorum.
    if (action.do === "plant") return view.quorum !== undefined;
    // A node is reset before its preflight, so it has no certificates.
    return action.do === "renew" || action.do === "preflight";
}
