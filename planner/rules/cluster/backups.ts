// A snapshot before what cannot be taken back. A recovery takes its own, of the file that it recovers from.
import type { Decision } from "../../types";
import type { Node, Rule, View } from "../../view";
import { mayHaveAdopted, survivorsOf } from "./refounding";

const liveSource = ({ readyVoters }: View): Node | undefined =>
    readyVoters.find((voter) => voter.isLeader) ?? readyVoters[0];

export const backUpBeforeUpgrade: Rule = (view) => {
    const { voters, observed, desired, established } = view;
    if (!desired.backup || observed.backedUp || !established) return undefined;
    const source = liveSource(view);
    const isUpgrade = voters.some(({ ticket }) => ticket && ticket.version !== desired.version);
    return source && isUpgrade ? { kind: "back-up", node: source.id, occasion: "upgrade" } : undefined;
};

function firstSnapshot(view: View): Decision | undefined {
    const source = view.desired.firstBackup && !view.observed.storeIsProven ? liveSource(view) : undefined;
    return source && { kind: "back-up", node: source.id, occasion: "initial" };
}

/** Before any member changes, since the user may have set `backup` for the sake of this very run. */
export const backUpToNewStore: Rule = (view) => (view.established ? firstSnapshot(view) : undefined);

/** Once it is whole, and before its outputs are given out. */
export const backUpNewCluster: Rule = firstSnapshot;

export const backUpBeforeEnd: Rule = (view) => {
    const { nodes, observed, desired, established } = view;
    // An earlier destroy stopped a member only after it had its snapshot.
    const hasEnded = nodes.some(({ ticket }) => ticket?.released === "ended");
    if (observed.backedUp || !established || hasEnded) return undefined;
    // Reading a member's file means stopping it, and the adopted members may need its vote.
    if (!observed.quorum && mayHaveAdopted(view)) return undefined;
    const source = liveSource(view) ?? survivorsOf(view)[0] ?? nodes.find(hasRemains);
    const snapshot: Decision = source
        ? { kind: "back-up", node: source.id, occasion: "destroy" }
        : { kind: "blocked", by: "no-survivor" };
    if (desired.backup) return snapshot;

    const livesOn = desired.hasAdopted === true && mayHaveAdopted(view);
    const mayHaveData = source !== undefined || nodes.some(({ unreachable }) => unreachable);
    if (!desired.ifKeysAtEnd || observed.holdsKeys === false || livesOn || !mayHaveData) return undefined;
    return desired.ifKeysAtEnd === "save" ? snapshot : { kind: "blocked", by: "only-copy" };
};

const hasRemains = ({ remains, ticket, superseded }: Node): boolean =>
    remains !== undefined && !superseded && !ticket?.released;
