// Whose members these are, and whose cluster.
import { isUnsettled, type Rule } from "../../view";

export const refuseForeignMember: Rule = ({ observed }) => {
    const member = observed.quorum?.members.find(({ node }) => node === undefined);
    return member && { kind: "blocked", by: "foreign-member", member };
};

/** The founder has no record yet, and a client may have deleted the others. */
export const recordMembers: Rule = ({ nodes, alarmed }) => {
    const node = alarmed ? undefined : nodes.find(({ member, recorded }) => member && !recorded);
    return node && { kind: "record", node: node.id };
};

/** Last, so that a Membership that never finished has taken nothing from the one it was to replace. */
export const claim: Rule = ({ observed, desired, voters }) =>
    observed.owner !== desired.owner || voters.some(isUnsettled) ? { kind: "claim" } : undefined;
