// Taking a cluster over for a new stack, and keeping every earlier stack out.

import { amend } from "../../actions";
import { BOOKKEEPING, type Table } from "../../entries";
import { isSameEpoch } from "../../facts/epoch";
import type { Rule } from "../../view";

export const yieldToReclaimer: Rule = ({ standing, desired }) =>
    standing === "owner" || (standing === "claiming" && desired.intent === "converge")
        ? undefined
        : { kind: "rejected", code: "reclaimed" };

/** The first write takes the cluster. It needs no quorum, since the state may be lost on the same day as the quorum. */
export const spreadEpoch: Rule = ({ epoch, standing, observed, quorum, alarmed, nodes }) => {
    if (epoch.length === 0) return undefined;
    // Until a reclaim has finished, no kit could end the maintenance that would hold it up.
    const spared = standing === "claiming" ? nodes.find(({ inMaintenance }) => inMaintenance) : undefined;
    if (spared) return { kind: "blocked", code: "in-maintenance", node: spared.id };
    if (quorum && !alarmed && !isSameEpoch(observed.epoch, epoch)) return { kind: "store-epoch" };
    const node = nodes.find(
        ({ ticket, inMaintenance }) => ticket && !inMaintenance && !isSameEpoch(ticket.epoch, epoch),
    );
    return node && { kind: "note-epoch", node: node.id };
};

declare module "../../decisions" {
    interface Steps {
        "store-epoch": object;
        "note-epoch": OnNode;
    }
    interface Actions {
        "store-epoch": { epoch: string[] };
    }
}

export const table: Table<"store-epoch" | "note-epoch", "store-epoch"> = {
    steps: {
        "store-epoch": {
            traits: BOOKKEEPING,
            words: () => "note in etcd that this stack has reclaimed the cluster",
            actions: ({ view: { epoch } }) => [{ do: "store-epoch", epoch }],
        },
        "note-epoch": {
            traits: BOOKKEEPING,
            words: ({ node }) => `note on ${node.name} that this stack has reclaimed the cluster`,
            // Once the epoch is stored somewhere, a full disk need not hold up the run.
            actions: ({ node, view }) => amend(node, { epoch: view.epoch }, { optional: view.standing === "owner" }),
        },
    },
    effects: { "store-epoch": (model, { epoch }) => void (model.epoch = epoch) },
};
