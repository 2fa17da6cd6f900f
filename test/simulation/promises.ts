// The promises, judged from the model's true state. Nothing here uses the planner's own view of it.
import type { Action } from "../../planner/decisions";
import type { Desired } from "../../planner/desired";
import type { Member } from "../../planner/observed";
import type { StrictModel } from "./strict-model";

export const quorumOf = (count: number) => (count >> 1) + 1;

/** Which promise the action would break. `troubled` are the nodes that a fault has hit in this run, or still holds. */
export function brokenBy(action: Action, model: StrictModel, desired: Desired, troubled: Set<string>) {
    if (action.do === "enable-downgrade" && desired.downgradeTo !== `3.${action.minor}`)
        return "promise 8: a downgrade that nobody asked for";
    if (action.do === "disarm" && action.alarm.type === "CORRUPT") {
        const hashes = model.voters().map(({ node }) => model.node(node!).hash);
        return new Set(hashes).size > 1 ? "promise 8: CORRUPT was cleared while hashes differ" : undefined;
    }
    if (!("node" in action)) return undefined;
    const node = model.node(action.node);
    // The old cluster is being given up, by name.
    const isSeeded = model.nodes.some(({ ticket }) => ticket?.kind === "seeded");
    if (
        isSeeded ||
        (desired.restore && !model.nodes.some(({ ticket }) => ticket?.lineage?.includes(desired.restore!.key)))
    )
        return undefined;
    const member = model.memberOn(node.id);
    const voters = model.voters();
    const others = voters.filter((voter) => voter !== member);
    const othersUp = others.filter((voter) => model.isUp(voter)).length;
    const isLiveVoter = member !== undefined && !member.isLearner && model.isUp(member);
    const awaitsGate = (other: Member) =>
        desired.nodes.includes(other.node ?? "") && !model.serves(other) && !troubled.has(other.node ?? "");

    switch (action.do) {
        case "issue":
        case "renew": {
            const { signer = "", trusts } = action.ticket;
            const peers = others
                .map((voter) => model.node(voter.node!))
                .filter((peer) => model.isUp(model.memberOn(peer.id)!) && !peer.unreachable && peer.data);
            const isCutOff = peers.some(
                ({ ticket }) =>
                    ticket &&
                    !(ticket.trusts.includes(signer) && (action.do === "renew" || trusts.includes(ticket.signer!))),
            );
            return isCutOff ? "promise 1: two members do not trust each other" : undefined;
        }
        case "add-learner":
            if (model.downgradingTo) return "a member was added during a downgrade";
            if (model.members.some((other) => other.isLearner && !model.serves(other))) {
                return "promise 1: a learner was added before an earlier one had caught up";
            }
            return others.some(awaitsGate) ? "promise 2: a step did not wait for a voter's gate" : undefined;
        case "promote":
            if (others.some(awaitsGate)) return "promise 2: a step did not wait for a voter's gate";
            if (voters.length > desired.nodes.length) return "promise 1: more than one voter above the size";
            return othersUp + 1 < quorumOf(voters.length + 1) ? "promise 1: a promotion cost the quorum" : undefined;
        case "remove": {
            if (!member || member.isLearner) return undefined;
            if (othersUp < quorumOf(others.length)) return "promise 1: a removal cost the quorum";
            const healthy = model.serves(member) && node.data === member.id && !troubled.has(node.id);
            const isOutvoted = others.some((voter) => model.node(voter.node!).hash !== node.hash);
            if (isOutvoted && (node.hash === "wrong" || !desired.nodes.includes(node.id))) return undefined;
            const successorsServe = others.filter((voter) => model.serves(voter)).length >= desired.nodes.length;
            return healthy && !successorsServe
                ? "promise 2: a healthy voter left before its successor served"
                : undefined;
        }
        case "stop":
        case "defragment":
            if (!isLiveVoter || desired.intent === "destroy" || !model.hasQuorum() || !model.serves(member))
                return undefined;
            if (othersUp < (voters.length > 2 ? quorumOf(voters.length) : others.length)) {
                return "promise 1: a restart cost the quorum";
            }
            return others.some(awaitsGate) ? "promise 1: two restarts overlapped" : undefined;
        case "park":
            return member && node.data === member.id && !member.isLearner
                ? "promise 8: a voter's data was set aside"
                : undefined;
        default:
            return undefined;
    }
}
