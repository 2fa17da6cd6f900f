import type { Credentials } from "../../drivers/driver";
import type { Context } from "../../reconciler/context";
import type { OpenState, SecretArguments } from "../../spec/arguments";
import type { NodeLocation, NodeSpec } from "../../spec/node-spec";
import type { Identity, Spec } from "../../spec/spec";
import type { Status } from "../../spec/status";
import type { Declared } from "../access/declared";
import type { ClusterRoute } from "../host/cluster-memory";
import type { Run } from "../host/run";
import { loginsFrom, statusFrom, type Handover } from "../reclaim/handover";

export interface MembershipInputs extends OpenState {
    identity: Identity;
    /** Known in a preview that updates Pki, and unknown in one that replaces it. */
    pkiId: string;
    credentials?: Credentials;
    data: SecretArguments;
    /** These three are missing from the state of format 1. */
    declared?: Declared;
    isVersionImplied?: boolean;
    /** The names of the CAs that the user brings. */
    ownAuthorities?: string[];
    /** `label` is what a preview calls a node that has no name yet, and `location` is where that will be. */
    slots: { label: string; node: NodeSpec; location?: NodeLocation }[];
    /** Membership's own URN, for the lines that it logs. */
    ownUrn: string;
    replace?: string[];
    forceDelete?: string[];
    /** Random, from a program that reports a `lateFailure`. `check` takes it out, since it would show in every diff. */
    runId?: string;
    /** How many Proxies the program declares, if it can tell. `check` takes it out too. */
    proxyCount?: number;
    /** `check` takes this out too. */
    isPreview?: boolean;
    /** Read only by a create. */
    reclaim?: Handover;
}

/** The error of an update that has let later resources go on. Only the program with this `runId` throws it. */
export interface LateFailure {
    runId: string;
    message: string;
}

/** The `nodes` and `applied` of the status are not stored, since the inputs hold them. */
export interface MembershipState extends MembershipInputs, Status {
    lateFailure?: LateFailure;
    /** What the last refresh found wrong. Pulumi shows it as drift. */
    drift?: string[];
}

export type MembershipOutputs = Required<
    MembershipInputs &
        Pick<MembershipState, "clusterId" | "members" | "locations" | "lateFailure" | "lineage" | "epoch">
>;

export const nodesOf = ({ slots }: Pick<MembershipInputs, "slots">): NodeSpec[] => slots.map(({ node }) => node);

export function routeOf(inputs: MembershipInputs): ClusterRoute {
    const { identity, credentials = {}, timeouts } = inputs;
    return { identity, credentials, nodes: nodesOf(inputs), timeouts };
}

export function specOf(owner: string, inputs: MembershipInputs): Spec {
    const { options, data, version, settings, timeouts, identity, declared } = inputs;
    return { ...options, ...data, version, settings, timeouts, identity, declared, owner, nodes: nodesOf(inputs) };
}

export function statusOf(
    run: Run,
    identity: Identity,
    state: MembershipState | undefined,
    { reclaim, replace }: Pick<MembershipInputs, "reclaim" | "replace"> = {},
): Status {
    if (reclaim && !state?.clusterId) return statusFrom(reclaim, replace);
    const nodes = [...(state ? nodesOf(state) : []), ...run.cluster(identity).earlierNodes.values()];
    return { ...state, nodes, applied: state && { ...state.data, version: state.version } };
}

export function contextOf(
    run: Run,
    identity: Identity,
    state: MembershipState | undefined,
    urn?: string,
    handover?: Handover,
): Context {
    const own = { ...state?.credentials, ...run.cluster(identity).credentials };
    return run.context({ ...(handover && loginsFrom(handover, own)), ...own }, urn);
}

/**
 * Adds this Cluster's own `forceDelete`. The Run's list leaves out "adopted", because that entry applies to one cluster
 * only.
 */
export function withForceDelete(context: Context, argument: string[] = []): Context {
    return { ...context, forceDeleted: [...(context.forceDeleted ?? []), ...argument] };
}
