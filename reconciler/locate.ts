// Finds a cluster from its kit, which may be older than the cluster's members.
import { whyUnreachable, isMember } from "../planner/facts/guard";
import type { Kit } from "../spec/kit";
import type { NodeSpec } from "../spec/node-spec";
import type { Context } from "./context";
import { survey, type Survey } from "./survey";

/** The nodes that are the cluster's now. The kit's nodes lead to them, and etcd has their newest descriptions. */
export function presentNodes({ spec }: Kit, { observed, stored, nodes }: Survey): NodeSpec[] {
    const { quorum } = observed;
    const newest = (id: string): NodeSpec[] =>
        [...(stored?.spec ? stored.nodes : []), ...nodes].filter((node) => node.id === id).slice(0, 1);
    if (quorum) return nodes.filter(({ id }) => isMember({ quorum }, id)).flatMap(({ id }) => newest(id));
    if (stored?.nodes.length) return stored.nodes.flatMap(({ id }) => newest(id));
    // With nothing to say who the members are, a node counts unless it is seen to have left.
    return observed.nodes
        .filter((node) => {
            const isInKit = spec.nodes.some(({ id }) => id === node.id);
            return node.ticket ? !node.ticket.released : isInKit || whyUnreachable(node) !== undefined;
        })
        .flatMap(({ id }) => newest(id));
}

export function surveyKit({ spec, status, credentials }: Kit, context: Context): Promise<Survey> {
    return survey(spec, status, { ...context, credentials: { ...credentials, ...context.credentials } });
}
