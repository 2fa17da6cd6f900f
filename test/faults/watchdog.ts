// Holds each action against the live cluster, while the provider waits.
import { majority } from "../../planner/view";
import { membershipOf, type Node } from "./bed/nodes";

export async function violationAt(trial, { when, action, node: id, pid, observations }) {
    const { bed, struck, impaired } = trial;
    const node = bed.nodes().find((candidate) => candidate.id === id);
    const isWatched = ["before stop", "before remove", "before promote", "after add-learner", "before erase"].includes(
        `${when} ${action}`,
    );
    if (!node || !isWatched || !trial.program) return undefined;
    const isUp = async (other?: Node) => other?.id !== impaired?.id && other?.answers();

    if (action === "promote") {
        // etcd has no call that checks and promotes at once, and a learner that is cut off notices only later.
        const isTooLate =
            struck?.node === id &&
            ["after check-learner", "before promote"].includes(`${struck.when} ${struck.action}`);
        return isTooLate || (await node.answers()) ? undefined : `${id} was promoted while it was dead`;
    }
    const { voters } = (await membershipOf(bed, impaired)) ?? {};
    if (!voters) {
        // Until a create has finished, nobody has been given the cluster.
        const isLoss = action === "erase" && node.isMember && trial.operation !== "create";
        return isLoss ? `the node of the member ${id} was deleted without a quorum` : undefined;
    }
    const voter = voters.find((member) => member.node?.id === id);
    if (!voter) return undefined;
    if (action === "add-learner") return `${id} was added as a voter`;
    if (action === "erase") return `the node of the voter ${id} was deleted`;

    // A restore stops every member, and no step can know of a fault that has come since it was chosen.
    const isUnseen = struck?.pid === pid && struck.observations === observations;
    if (trial.operation === "restore" || isUnseen || (action === "stop" && voters.length <= 2)) return undefined;
    const up = await Promise.all(voters.map((member) => isUp(member.node)));
    if (!up[voters.indexOf(voter)]) return undefined;
    const others = up.filter(Boolean).length - 1;
    const needed = majority(voters.length - (action === "remove" ? 1 : 0));
    return others < needed ? `${action} of ${id} left ${others} of ${voters.length} voters` : undefined;
}
