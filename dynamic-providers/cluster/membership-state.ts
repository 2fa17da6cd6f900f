import { ADOPTED, adoptedNode } from "../../drivers/adopted";
import type { Credentials, NodeSpec } from "../../drivers/driver";
import type { Revocation } from "../../planner/types";
import type { ClusterAccess, Identity } from "../../reconciler/run/job";
import type { Survey } from "../../reconciler/reconcile";
import type { SecretArguments } from "../../spec/arguments";
import type { Declared } from "../access/declared";
import type { OpenState } from "../../spec/arguments";
import type { Run } from "../host/run";

export interface ClusterMember {
    name: string;
    /** In hex, as etcdctl prints it. */
    id: string;
    clientUrl: string;
    peerUrl: string;
    /** Set on a member that something else built, and that has not been retired. */
    adopted?: true;
}

export interface MembershipInputs extends OpenState {
    identity: Identity;
    /** A preview knows it while Pki is updated, and not while Pki is replaced. */
    pkiId: string;
    credentials?: Credentials;
    data: SecretArguments;
    /** These three are missing from the state of format 1. */
    declared?: Declared;
    isVersionImplied?: boolean;
    /** The names of the CAs that the user brings. */
    ownAuthorities?: string[];
    /** `label` is what a preview calls a node that has no name yet. */
    slots: { label: string; node: NodeSpec }[];
    /** Its own, for the lines that it logs. */
    ownUrn: string;
}

export interface MembershipState extends MembershipInputs {
    /** Unset until a run has finished. */
    clusterId?: string;
    members?: ClusterMember[];
    /** The restores and recoveries that have run, and the recoveries that found a quorum and so never will. */
    lineage?: string[];
    spent?: string[];
    hasAdopted?: boolean;
    isAuthOn?: boolean;
    /** Credentials are deleted after Membership has run, so the last run's are only presumed here. Tickets have the truth. */
    revoked?: Revocation[];
    presumedRevoked?: Revocation[];
    /** When `backup.every` got its value, in milliseconds since 1970. */
    scheduledSince?: number;
}

export type MembershipOutputs = Required<MembershipInputs & Pick<MembershipState, "clusterId" | "members">>;

export const nodesOf = ({ slots }: Pick<MembershipInputs, "slots">): NodeSpec[] => slots.map(({ node }) => node);

export function accessTo(
    run: Run,
    { identity, data }: Pick<MembershipInputs, "identity" | "data">,
    olds: MembershipState | undefined,
    wanted: NodeSpec[],
): ClusterAccess {
    // etcd's records lead to them too, but a client can delete those.
    const adopted = olds?.members?.filter((member) => member.adopted).map(adoptedNode) ?? [];
    const nodes = [
        ...wanted,
        ...(olds ? nodesOf(olds) : []),
        ...run.cluster(identity).earlierNodes.values(),
        ...adopted,
    ];
    const credentials = { ...olds?.credentials, ...run.cluster(identity).credentials };
    const adoption = olds?.clusterId ? undefined : data.adopt;
    return {
        identity,
        credentials,
        connections: run.connections,
        clusterId: olds?.clusterId ?? adoption?.clusterId,
        lineage: olds?.lineage,
        adoption,
        wanted: wanted.map(({ id }) => id),
        nodes,
    };
}

/** The voters that this cluster added, in the order of the survey's nodes. Undefined without a quorum. */
export function membersOf({ observed: { quorum }, nodes }: Survey): ClusterMember[] | undefined {
    return (
        quorum &&
        nodes.flatMap(({ id, name, clientUrl, peerUrl, driver }) => {
            const member = quorum.members.find(({ node, isLearner }) => node === id && !isLearner);
            return member
                ? [{ name, id: member.id, clientUrl, peerUrl, ...(driver === ADOPTED && { adopted: true }) }]
                : [];
        })
    );
}
