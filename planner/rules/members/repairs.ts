// Members that hang, and nodes whose installation someone has changed.
import { repair, startAsItIs, stop } from "../../actions";
import { QUICK_CHANGE, RESTART, type Table } from "../../entries";
import { majority, type Node, type QuorumRule, type View } from "../../view";
import { mayRefresh } from "../upkeep/downgrade";

/**
 * Whether the voter runs, lets calls time out, and can be spared. One that this run has started, or that is on a change
 * which may need a rollback, gets the whole of its gate instead.
 */
export function isHung({ readyVoters, voterCount }: View, node: Node): boolean {
    const { wanted, renamed, running, placing, lostData, fault, ticket, starts, done } = node;
    const isUntouched = ticket && !ticket.previous && !starts && !done?.includes("restart-hung");
    if (!wanted || renamed || !running || placing || lostData || !isUntouched) return false;
    return fault?.kind === "timeout" && readyVoters.length >= majority(voterCount);
}

/** A hung voter that is also stale is left to the restart that it needs anyway. */
export const restartHungVoter: QuorumRule = (view) => {
    const voter = view.voters.find((node) => node.failure && isHung(view, node) && !mayRefresh(view, node));
    return voter && { kind: "restart-hung", node: voter.id };
};

/** This precedes restarts, which an edited or masked unit would break. A stopped node is repaired as it is started. */
export const repairDrift: QuorumRule = ({ voters }) => {
    const voter = voters.find(
        ({ wanted, running, drift, inMaintenance }) => wanted && running && drift?.length && !inMaintenance,
    );
    return voter && { kind: "repair", node: voter.id };
};

declare module "../../decisions" {
    interface Steps {
        "restart-hung": OnNode;
        repair: OnNode;
    }
}

export const table: Table<"restart-hung" | "repair"> = {
    steps: {
        "restart-hung": {
            traits: { ...RESTART, blamesNode: true },
            words: ({ node }) => `restart ${node.name}, which runs and does not answer`,
            actions: ({ node, view }) => [stop(node), startAsItIs(node, view)],
        },
        repair: {
            traits: QUICK_CHANGE,
            words: ({ node }) => `repair ${node.name}, where ${node.drift?.join(", and ") ?? ""}`,
            actions: ({ node, view }) => repair(node, view),
        },
    },
    effects: {},
};
