import type { Admin } from "../../etcd/client/admin";
import type { ClusterAccess } from "../../reconciler/run/job";
import { Copies, type Copy } from "../../reconciler/stored/copies";
import { withVoter } from "../../reconciler/reconcile";
import type { ClusterRoute } from "../host/cluster-memory";
import type { Run } from "../host/run";

export type { ClusterRoute };

/** A delete is shown the route that was stored, and the same run may have replaced every node or rotated the CA. */
export function accessBy(run: Run, route: ClusterRoute): ClusterAccess {
    const { identity = route.identity, credentials, kept } = run.cluster(route.identity);
    const nodes = kept.size > 0 ? [...kept.values()] : route.nodes;
    return { identity, nodes, credentials: { ...route.credentials, ...credentials }, connections: run.connections };
}

export function onVoter<Result>(
    run: Run,
    route: ClusterRoute,
    deadlineMs: number,
    use: (voter: Admin, copies: Copies) => Promise<Result>,
): Promise<Result> {
    return withVoter(accessBy(run, route), deadlineMs, (voter, clusterId) =>
        use(voter, new Copies(voter, clusterId, route.identity)),
    );
}

/** The copies of the cluster's Users, Roles and certificates. Undefined if it does not serve. */
export function copiesOf(run: Run, route: ClusterRoute): Promise<Copy[] | undefined> {
    return (run.cluster(route.identity).copies ??= onVoter(run, route, 0, (_voter, copies) => copies.all()).catch(
        () => undefined,
    ));
}
