import type { Observed, ObservedNode } from "../../planner/observed";
import type { Fleet } from "../run/fleet";

/** Marks the nodes whose host has been gone for that long. The platform keeps the time, so a keeper's restart loses none. */
export async function withStranded(observed: Observed, fleet: Fleet, afterMs: number | undefined): Promise<Observed> {
    if (afterMs === undefined || !observed.quorum) return observed;
    const mark = async (node: ObservedNode): Promise<ObservedNode> => {
        if (node.health !== "silent") return node;
        const asking = fleet
            .link(node.id)
            .driver()
            .then((driver) => driver.strandedForMs?.());
        const forMs = await asking.catch(() => undefined);
        return { ...node, isStranded: forMs !== undefined && forMs >= afterMs };
    };
    return { ...observed, nodes: await Promise.all(observed.nodes.map(mark)) };
}
