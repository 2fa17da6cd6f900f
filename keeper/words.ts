// A keeper's state, as a stable code and in words.
import { explainOutcome } from "../dynamic-providers/words/outcome";
import type { Hold } from "../planner/decisions";
import type { View } from "../planner/view";
import type { KeeperState, Outcome } from "../reconciler/outcome";
import { noticesOf } from "../reconciler/report/notices";
import { hashesOf, stateOf } from "../reconciler/report/states";

export interface Condition {
    state: KeeperState;
    message: string;
}

const UNTIL_UP = "until a `pulumi up` has finished";

const HOLDS: Record<Hold, (view: View, name: string) => string> = {
    paused: () => "It is paused, and changes nothing.",
    "no-quorum": ({ nodes }) =>
        `It sees no quorum, and changes nothing. ${nodes.map((node) => `${node.name}: ${stateOf(node)}.`).join(" ")}`,
    "other-cluster": () => `A restore or a recovery has begun another cluster. It changes nothing ${UNTIL_UP}.`,
    "no-spec": () => `etcd has no stored spec. It changes nothing ${UNTIL_UP}.`,
    destroy: () => `A destroy has begun. It changes nothing ${UNTIL_UP}.`,
    "new-spec": () => "A run has stored a new spec, which it is about to read.",
    "other-cas": () =>
        `The cluster has other CAs than its own. It changes nothing ${UNTIL_UP} and it has the new ones.`,
    "unfinished-run": () => `A \`pulumi up\` is under way, or has failed. It only renews certificates ${UNTIL_UP}.`,
    "other-members": () =>
        "The cluster has an adopted member, or one that this stack did not add. It only renews certificates.",
    "other-template": (_view, name) =>
        `${name} would start with a change that no run has tried. It only renews certificates ${UNTIL_UP}.`,
    corrupt: ({ observed }) =>
        `The members' data differs (${hashesOf(observed)}), and it may not rebuild one now. Run \`pulumi up\`.`,
    unhealed(view, name) {
        const { observed, nodes } = view;
        const joining = nodes.filter(({ wanted, member }) => wanted && member?.isLearner !== false);
        const reasons = [
            ...joining.map((node) => `${node.name} is no voter: ${stateOf(node)}.`),
            ...noticesOf(observed, undefined),
            ...nodes.flatMap((node) => (node.failure ? `${node.name} has failed: ${node.failure.reason}.` : [])),
            ...(observed.signerFault ? [`No certificate can be issued: ${observed.signerFault}.`] : []),
        ];
        return `It cannot heal ${name || "the cluster"} now. ${[...reasons, "If that lasts, run `pulumi up`."].join(" ")}`;
    },
};

export function conditionOf(outcome: Outcome): Condition {
    if (outcome.kind !== "done") return { state: outcome.code, message: explainOutcome(outcome) };
    if (outcome.code !== "held") return { state: "healthy", message: "There is nothing to do." };
    const { hold, about, view } = outcome;
    return { state: hold, message: HOLDS[hold](view, view.nodes.find(({ id }) => id === about)?.name ?? "") };
}
