import type { Credentials, NodeSpec } from "../../drivers/driver";
import type { Admin } from "../../etcd/client/admin";
import type { ClusterAccess, Identity } from "../../reconciler/cluster";
import { Copies, type Copy } from "../../reconciler/stored/copies";
import { withVoter } from "../../reconciler/reconcile";
import { memoryOf } from "../host/run";

/** How a resource other than Membership reaches the cluster. It is a secret. */
export interface ClusterRoute {
    identity: Identity;
    credentials: Credentials;
    nodes: NodeSpec[];
    timeouts: Record<string, string>;
}

/** A delete is shown the route that was stored, and the same run may have replaced every node or rotated the CA. */
export function accessBy(route: ClusterRoute): ClusterAccess {
    const { identity = route.identity, credentials, kept } = memoryOf(route.identity);
    const nodes = kept.size > 0 ? [...kept.values()] : route.nodes;
    return { identity, nodes, credentials: { ...route.credentials, ...credentials } };
}

export function onVoter<Result>(
    route: ClusterRoute,
    deadlineMs: number,
    use: (voter: Admin, copies: Copies) => Promise<Result>,
): Promise<Result> {
    return withVoter(accessBy(route), deadlineMs, (voter, clusterId) =>
        use(voter, new Copies(voter, clusterId, route.identity)),
    );
}

/** The copies of the cluster's Users, Roles and certificates. Undefined if it does not serve. */
export function copiesOf(route: ClusterRoute): Promise<Copy[] | undefined> {
    return (memoryOf(route.identity).copies ??= onVoter(route, 0, (_voter, copies) => copies.all()).catch(
        () => undefined,
    ));
}
