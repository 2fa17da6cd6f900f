// The state of a node, in words that any front end can quote.
import type { Wait } from "../../planner/decisions";
import type { Observed, ObservedNode } from "../../planner/observed";
import type { Node, View } from "../../planner/view";
import { describeFault } from "../observe/faults";

export function stateOf(node: ObservedNode & Partial<Pick<Node, "superseded" | "failure">>): string {
    if (node.inspection === "foreign") return node.evidence;
    if (node.inspection !== "seen")
        return `cannot be ${node.inspection === "refused" ? "inspected" : "reached"} (${node.evidence})`;
    if (node.otherClusterId) return `it answers at ${node.clientUrl ?? ""} as another cluster, ${node.otherClusterId}`;
    const fault = node.fault ? ` (${describeFault(node.fault)})` : "";
    if (node.adopted) return `adopted, ${node.health === "ready" ? "serving" : "not serving"}${fault}`;
    const index = node.appliedIndex === undefined ? "" : `, at raft index ${node.appliedIndex}`;
    const held = node.superseded ? "with the data of a cluster that was replaced" : `with data${index}`;
    const data = node.hasData ? held : "no data";
    if (node.placing) return `being placed, ${data} (${node.placing})`;
    const running = node.hasLeader ? "running, with a leader" : "running, not serving";
    const process = node.health === "ready" ? "serving" : node.running ? running : "stopped";
    return `${process}, ${data}${node.problem && !node.failure ? ` (${node.problem.reason})` : fault}`;
}

export function hashesOf({ nodes }: Observed): string {
    return nodes.flatMap(({ name, hash }) => (hash === undefined ? [] : `${name} has ${hash}`)).join(", ");
}

export function waitedInVain(wait: Wait, { nodes }: View, limit: string): string {
    const node = nodes.find(({ id }) => "node" in wait && id === wait.node);
    if (node?.unreachable)
        return `it could not be ${node.inspection === "refused" ? "inspected" : "reached"} for ${limit}: ${node.unreachable}`;
    if (wait.for === "endpoint") return `it serves, but the endpoint has not followed in ${limit}`;
    if (wait.for === "proxy") return `after ${limit} it still serves only from members that are to leave`;
    if (wait.for === "agreement")
        return `after ${limit} ${node?.disagrees ?? ""}. Add the member that is wrong to the cluster's \`replace\` argument`;
    if (wait.for === "storage") return `after ${limit} its storage version is still 3.${node?.storageMinor ?? "?"}`;
    if (node?.placing) return `it has not been placed in time (\`timeouts.place\`): ${node.placing}`;
    if (node?.progress) return `it is alive but slow, and has not caught up in ${limit}: ${node.progress}`;
    return `it runs, but has not ${wait.for === "catch-up" || wait.for === "answer" ? "answered" : "served a read"} in ${limit}${node?.fault ? ` (${describeFault(node.fault)})` : ""}`;
}
