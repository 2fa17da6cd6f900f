import type { Credentials, NodeSpec } from "../drivers/driver";
import type { Admin } from "../etcd/admin";
import type { Identity } from "../reconciler/cluster";
import { withVoter } from "../reconciler/reconcile";
import { memoryOf } from "./run-memory";

/** How a resource other than Membership reaches the cluster. It is a secret. */
export interface ClusterRoute {
    identity: Identity;
    credentials: Credentials;
    nodes: NodeSpec[];
    timeouts: Record<string, string>;
}

/** A delete is shown the route that was stored, and the same run may have replaced every node or rotated the CA. */
export function onVoter<Result>(
    route: ClusterRoute,
    deadlineMs: number,
    use: (voter: Admin) => Promise<Result>,
): Promise<Result> {
    const { identity = route.identity, credentials, kept } = memoryOf(route.identity);
    const nodes = kept.size > 0 ? [...kept.values()] : route.nodes;
    return withVoter({ identity, nodes, credentials: { ...route.credentials, ...credentials } }, deadlineMs, use);
}
