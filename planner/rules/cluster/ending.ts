// Destroying a cluster.
import { dismiss } from "../../actions";
import { QUICK_CHANGE, type Table } from "../../entries";
import { canRemove, followersFirst } from "../../facts/stopping";
import { majority, type Rule } from "../../view";
import { hasLiveTicket } from "../../facts/guard";

/** A front end may converge under a new owner and then destroy under the old one. The cluster must survive that. */
export const yieldToOwner: Rule = ({ observed, desired }) =>
    observed.owner !== undefined && observed.owner !== desired.owner ? { kind: "done", code: "superseded" } : undefined;

/** A voter that we did not add may serve someone, and we cannot tell whether it would keep its quorum without ours. */
export const spareForeignVoter: Rule = ({ quorum }) => {
    const member = quorum?.members.find(({ node, isLearner, started }) => !node && !isLearner && started);
    return member && { kind: "blocked", code: "foreign-member", member };
};

export const leaveInOrder: Rule = (view) => {
    if (view.history.overdue) return undefined;
    const voters = [...view.voters.filter((voter) => !voter.ready), ...followersFirst(view.readyVoters.toReversed())];
    const node = view.learners[0] ?? voters.find((voter) => canRemove(view, voter));
    return node && { kind: "remove", node: node.id };
};

/** A missed answer or an election is not a lost quorum. Wait, since running members may still be removed one by one. */
export const awaitOrder: Rule = ({ nodes, voters, quorum, history }) => {
    if (history.overdue || nodes.some(({ ticket }) => ticket?.released === "ended")) return undefined;
    if (quorum) {
        const silent = voters.find((voter) => voter.running && !voter.ready);
        return silent && { kind: "wait", for: "sign-of-life", node: silent.id };
    }
    const members = nodes.filter(hasLiveTicket);
    const running = members.filter((node) => node.running).length;
    return running > 1 && running >= majority(members.length) ? { kind: "wait", for: "election" } : undefined;
};

/** etcd cannot remove its last voter, or any voter without a quorum, so those are stopped instead. */
export const endCluster: Rule = ({ nodes }) => {
    const node = nodes.find((node) => (node.running && !node.adopted) || hasLiveTicket(node));
    return node && { kind: "end", node: node.id };
};

declare module "../../decisions" {
    interface Steps {
        end: OnNode;
    }
}

export const table: Table<"end"> = {
    steps: {
        end: {
            traits: QUICK_CHANGE,
            words: ({ node }) => `stop ${node.name}`,
            actions: ({ node }) => dismiss(node, "ended"),
        },
    },
    effects: {},
};
