import type { Admin } from "../../etcd/client/admin";
import type { Context } from "../../reconciler/context";
import { Copies, type Copy } from "../../reconciler/stored/copies";
import { Records } from "../../reconciler/stored/records";
import { withVoter, type Whereabouts } from "../../reconciler/survey";
import type { ClusterRoute } from "../host/cluster-memory";
import type { Run } from "../host/run";

export type { ClusterRoute };

/** Brings a route up to date. A delete gets the stored one, and this run may have replaced every node or rotated the CA. */
export function currentRoute(run: Run, route: ClusterRoute): { target: Whereabouts; context: Context } {
    const { identity = route.identity, credentials, keptNodes } = run.cluster(route.identity);
    const nodes = keptNodes.size > 0 ? [...keptNodes.values()] : route.nodes;
    return { target: { identity, nodes }, context: run.context({ ...route.credentials, ...credentials }) };
}

export function onVoter<Result>(
    run: Run,
    route: ClusterRoute,
    deadlineMs: number,
    use: (voter: Admin, copies: Copies, records: Records) => Promise<Result>,
): Promise<Result> {
    const { target, context } = currentRoute(run, route);
    return withVoter(target, context, deadlineMs, (voter, clusterId) =>
        use(voter, new Copies(voter, clusterId, route.identity), new Records(voter, clusterId, route.identity)),
    );
}

/** The copies of the cluster's Users, Roles and certificates. Undefined if the cluster does not serve. */
export function copiesOf(run: Run, route: ClusterRoute): Promise<Copy[] | undefined> {
    return (run.cluster(route.identity).copies ??= onVoter(run, route, 0, (_voter, copies) => copies.all()).catch(
        () => undefined,
    ));
}
