// Recording which members are ours, and who owns the cluster.
import { amend } from "../../actions";
import { BOOKKEEPING, oneAction, type Table } from "../../entries";
import { isUnsettled, type QuorumRule } from "../../view";

export const refuseForeignMember: QuorumRule = ({ quorum }) => {
    const member = quorum.members.find(({ node }) => node === undefined);
    return member && { kind: "blocked", code: "foreign-member", member };
};

/** The founder has no record yet, and a client may have deleted the others. */
export const recordMembers: QuorumRule = ({ nodes, alarmed }) => {
    const node = alarmed ? undefined : nodes.find(({ member, recorded }) => member && !recorded);
    return node && { kind: "record", node: node.id };
};

/** This comes last, so that a new owner whose run fails has taken nothing from the old owner. */
export const stamp: QuorumRule = ({ observed, desired, voters }) =>
    observed.owner !== desired.owner || voters.some(isUnsettled) ? { kind: "stamp" } : undefined;

declare module "../../decisions" {
    interface Steps {
        record: OnNode;
        forget: OnNode;
        stamp: object;
    }
    interface Actions {
        record: OnNode;
        forget: OnNode;
        stamp: { owner: string };
    }
}

export const table: Table<"record" | "forget" | "stamp", "record" | "forget" | "stamp"> = {
    steps: {
        record: oneAction("record", BOOKKEEPING, (name) => `record ${name} as a node of this cluster`),
        forget: oneAction("forget", BOOKKEEPING, (name) => `forget ${name} as a node of this cluster`),
        stamp: {
            traits: BOOKKEEPING,
            words: () => "mark the cluster as this stack's",
            actions({ view: { voters, observed, desired } }) {
                const settled = {
                    handedOver: true,
                    released: undefined,
                    previous: undefined,
                    isAheadOfSpec: undefined,
                };
                const amendments = voters.filter(isUnsettled).flatMap((voter) => amend(voter, settled));
                return observed.owner === desired.owner
                    ? amendments
                    : [...amendments, { do: "stamp", owner: desired.owner }];
            },
        },
    },
    effects: {
        record: (model, { node }) => void (model.node(node).recorded = true),
        forget: (model, { node }) => void (model.node(node).recorded = false),
        stamp: (model, { owner }) => void (model.owner = owner),
    },
};
