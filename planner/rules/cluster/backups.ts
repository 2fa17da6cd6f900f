// Snapshots before changes that cannot be undone. A recovery takes its own, of the file that it recovers from.
import { stop } from "../../actions";
import type { Decision } from "../../decisions";
import { NO_EFFECT, QUICK_CHANGE, type Table } from "../../entries";
import type { Node, QuorumRule, Rule, View } from "../../view";
import { mayHaveAdopted, survivorsOf } from "./refounding";

const liveSource = ({ readyVoters }: View): Node | undefined =>
    readyVoters.find((voter) => voter.isLeader) ?? readyVoters[0];

export const backUpBeforeUpgrade: QuorumRule = (view) => {
    const { voters, history, desired, established } = view;
    if (!desired.backup || history.backedUp || !established) return undefined;
    const source = liveSource(view);
    const isUpgrade = voters.some(({ ticket }) => ticket && ticket.version !== desired.version);
    return source && isUpgrade ? { kind: "back-up", node: source.id, occasion: "upgrade" } : undefined;
};

function firstSnapshot(view: View): Decision | undefined {
    const source = view.desired.firstBackup && !view.history.storeIsProven ? liveSource(view) : undefined;
    return source && { kind: "back-up", node: source.id, occasion: "initial" };
}

/** Before any member changes, since the user may have set `backup` for the sake of this very run. */
export const backUpToNewStore: QuorumRule = (view) => (view.established ? firstSnapshot(view) : undefined);

/** A new cluster's first snapshot comes once all its members have joined, and before any client is told of it. */
export const backUpNewCluster: QuorumRule = firstSnapshot;

export const backUpBeforeEnd: Rule = (view) => {
    const { nodes, observed, quorum, history, desired, established } = view;
    // If an earlier destroy has stopped a member, it had already taken its snapshot.
    const hasEnded = nodes.some(({ ticket }) => ticket?.released === "ended");
    if (history.backedUp || !established || hasEnded) return undefined;
    // Reading a member's file means stopping it, and the adopted members may need its vote.
    if (!quorum && mayHaveAdopted(view)) return undefined;
    const restoredByHand = nodes.find(({ otherClusterId }) => otherClusterId);
    const source = liveSource(view) ?? restoredByHand ?? survivorsOf(view)[0] ?? nodes.find(hasRemains);
    const snapshot: Decision = source
        ? { kind: "back-up", node: source.id, occasion: "destroy" }
        : { kind: "blocked", code: "no-survivor" };
    if (desired.backup) return snapshot;

    const livesOn = desired.hasAdopted === true && mayHaveAdopted(view);
    const mayHaveData = source !== undefined || nodes.some(({ unreachable }) => unreachable);
    if (!desired.ifKeysAtEnd || observed.holdsKeys === false || livesOn || !mayHaveData) return undefined;
    return desired.ifKeysAtEnd === "save" ? snapshot : { kind: "blocked", code: "only-copy" };
};

/** A database that has lost its write-ahead log, or data that has lost its ticket. */
const hasRemains = ({ remains, hasData, adopted, ticket, superseded }: Node): boolean =>
    (remains !== undefined || (hasData === true && !ticket && !adopted)) && !superseded && !ticket?.released;

declare module "../../decisions" {
    interface Steps {
        "back-up": OnNode & { occasion: "initial" | "upgrade" | "destroy" };
    }
    interface Actions {
        "back-up": OnNode & { occasion: "initial" | "upgrade" | "restore" | "destroy" };
    }
}

export const table: Table<"back-up", "back-up"> = {
    steps: {
        "back-up": {
            traits: QUICK_CHANGE,
            words: ({ node, view }) =>
                `take a snapshot of ${node.name}${view.quorum ? "" : ", which is furthest ahead"}`,
            // If the member does not answer, its file is copied instead, and must not change meanwhile.
            actions: ({ node, occasion }) => [
                ...(node.version ? [] : [stop(node)]),
                { do: "back-up", node: node.id, occasion },
            ],
            remember: (history, _step, succeeded) =>
                succeeded ? { ...history, backedUp: true, storeIsProven: true } : history,
        },
    },
    effects: { "back-up": NO_EFFECT },
};
