// Puts a cluster's kit together from its Membership, and from what the stack's other resources know.
import type { Kit } from "../../spec/kit";
import type { NodeSpec } from "../../spec/node-spec";
import type { Status } from "../../spec/status";
import { nodesOf, specOf, type MembershipState } from "./membership-state";

export type KitParts = Omit<Kit, "savedAt" | "spec" | "status">;

/** After a failed run, Members know of `otherNodes` that Membership does not. */
export function kitOf(owner: string, state: MembershipState, parts: KitParts, otherNodes: NodeSpec[] = []): Kit {
    const { name, ...rest } = parts;
    const nodes = [...nodesOf(state), ...otherNodes].filter(isFirstOfId);
    return {
        name,
        savedAt: new Date().toISOString(),
        spec: specOf(owner, state),
        status: { ...statusIn(state), nodes },
        ...rest,
    };
}

function statusIn(state: MembershipState): Status {
    const { clusterId, members, locations, lineage, spent, epoch, hasAdopted, isAuthOn } = state;
    const { revoked, presumedRevoked, scheduledSince, version, data } = state;
    return {
        clusterId,
        members,
        locations,
        lineage,
        spent,
        epoch,
        hasAdopted,
        isAuthOn,
        revoked,
        presumedRevoked,
        scheduledSince,
        applied: { version, backup: data.backup, restore: data.restore },
    };
}

const isFirstOfId = ({ id }: { id: string }, index: number, all: { id: string }[]): boolean =>
    all.findIndex((other) => other.id === id) === index;
