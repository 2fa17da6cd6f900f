// A route holds the CAs' keys and the logins to the nodes, and Pulumi rewrites the whole state at every step. So a
// credential stores none: the engine stores the inputs that `check` returns, and `check` moves the route into the Run.
import { setTimeout as sleep } from "node:timers/promises";
import { Diagnosis } from "../../base/diagnosis";
import { known, type UNKNOWN } from "../../spec/unknown";
import type { ClusterRoute } from "../cluster/route";
import type { Run } from "../host/run";

/** A refresh reads all resources at once, so Membership's `read` may come just after a credential's. */
const MEMBERSHIP_HEAD_START_MS = 3000;

export interface OfCluster {
    /** The cluster's token. */
    token?: string;
    /** The program passes it to `check`. Earlier releases stored it, in place of `token`. */
    cluster?: ClusterRoute;
}

/** Lends the route among these inputs to the run's other hooks, and returns the inputs that are to be stored. */
export function lendRoute<Inputs extends { cluster?: ClusterRoute | typeof UNKNOWN }>(news: Inputs, run: Run): Inputs {
    const route = known(news.cluster);
    if (route) run.cluster(route.identity).lendRoute(route);
    return { ...news, cluster: undefined };
}

/** Undefined if the run leaves out the Cluster and all of its other credentials, as `--target` can. */
export function findRoute(run: Run, { token = "", cluster }: OfCluster): ClusterRoute | undefined {
    const { lentRoute, route } = run.cluster(cluster?.identity ?? { token });
    return lentRoute ?? route ?? cluster;
}

export async function awaitRoute(run: Run, stored: OfCluster): Promise<ClusterRoute | undefined> {
    const { routeIsLent } = run.cluster({ token: stored.token ?? "" });
    if (!findRoute(run, stored))
        await Promise.race([routeIsLent, sleep(MEMBERSHIP_HEAD_START_MS, undefined, { ref: false })]);
    return findRoute(run, stored);
}

/** `action` is such as `delete the user "app"`. */
export function requireRoute(run: Run, stored: OfCluster, action: string): ClusterRoute {
    const route = findRoute(run, stored);
    if (!route) throw clusterLeftOut(action);
    return route;
}

export const clusterLeftOut = (action: string): Diagnosis =>
    new Diagnosis(
        "cluster-left-out",
        `Cannot ${action} in a run that leaves out its Cluster, so it still works. ` +
            "Take it out of the program, and run `pulumi up` with no `--target`. " +
            "If the cluster's own changes must wait, keep your `--target` on `pulumi up`, and add `--target '**:Revocations::*'`.",
    );
