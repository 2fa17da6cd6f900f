// A snapshot before what cannot be taken back. A recovery takes its own, of the file that it recovers from.
import type { Node, Rule, View } from "../view";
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

export const backUpBeforeEnd: Rule = (view) => {
    const { nodes, observed, desired, established } = view;
    // An earlier destroy stopped a member only after it had its snapshot.
    const hasEnded = nodes.some(({ ticket }) => ticket?.released === "ended");
    if (!desired.backup || observed.backedUp || !established || hasEnded) return undefined;
    // Reading a member's file means stopping it, and the adopted members may need its vote.
    if (!observed.quorum && mayHaveAdopted(view)) return undefined;
    const source = liveSource(view) ?? survivorsOf(view)[0];
    return source ? { kind: "back-up", node: source.id, occasion: "destroy" } : { kind: "blocked", by: "no-survivor" };
};
