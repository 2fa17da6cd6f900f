import type { Desired, Observed, Step, Wait } from "./types";
import { majority, othersReady, viewOf, type Node, type View } from "./view";

/** Steps that only keep records, and that a person need not be told of. */
export function isBookkeeping({ kind }: Step | Wait): boolean {
    return ["seal", "retire", "record", "forget", "claim", "list", "unlist"].includes(kind);
}

export function describe(decision: Step | Wait, observed: Observed, desired: Desired): string {
    const view = viewOf(observed, desired);
    const node = "node" in decision ? view.nodes.find(({ id }) => id === decision.node) : undefined;
    if (!node) return decision.kind === "claim" ? "mark the cluster as this stack's" : "wait for a quorum";
    const { name } = node;

    switch (decision.kind) {
        case "found":
            return `start the cluster on ${name}`;
        case "start":
            return `start ${name} on its data${decision.refresh ? `, with ${changes(node, desired)}` : ""}`;
        case "add":
            return `add ${name} as a learner`;
        case "join":
            return `start ${name}, and wait until it has caught up`;
        case "nudge":
            return `restart ${name}, which has its snapshot`;
        case "promote":
            return `promote ${name} to a voter`;
        case "lead":
            return `move leadership to ${name}`;
        case "remove":
            return `remove ${name}${whyRemoved(node)}`;
        case "restart":
            return `restart ${name}, with ${changes(node, desired)}${pauseNotice(view, node)}`;
        case "retire":
        case "end":
            return `stop ${name}`;
        case "seal":
            return `seal the ticket of ${name}`;
        case "list":
            return `put ${name} behind the endpoint`;
        case "unlist":
            return `take ${name} out of the endpoint`;
        case "record":
        case "forget":
            return `${decision.kind} ${name} as a node of this cluster`;
        case "claim":
        case "wait":
            if ("for" in decision && decision.for === "endpoint")
                return `wait for the endpoint to ${node.wanted ? "send" : "stop sending"} clients to ${name}`;
            return `wait for ${name} to ${node.member?.isLearner ? "catch up" : "answer"}`;
    }
}

function changes({ ticket, outdated }: Node, desired: Desired): string {
    const version = ticket?.version === desired.version ? [] : [`etcd ${desired.version}`];
    const settings = ticket?.settings === desired.settings ? [] : ["the new settings"];
    return [...version, ...settings, ...(outdated ? ["its new template"] : [])].join(" and ");
}

function whyRemoved(node: Node): string {
    if (node.member?.isLearner) return node.wanted ? ", whose join has failed" : ", a learner";
    if (node.lostData) return ", which has lost its data";
    if (node.renamed) return ", to rebuild it";
    return node.ready ? "" : ", which is down";
}

function pauseNotice(view: View, node: Node): string {
    return othersReady(view, node) < majority(view.voterCount) ? " (service pauses until it is back)" : "";
}
