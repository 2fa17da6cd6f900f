import { CustomResource } from "@pulumi/kubernetes/apiextensions";
import type * as pulumi from "@pulumi/pulumi";
import { keeperSlugOf, slugOf, uniqueSlugOf } from "../../names";
import type { ClusterContext } from "../platform";
import type { PodMonitorArgs } from "./args";

const JOBS = { member: "etcd", proxy: "grpc-proxy", keeper: "keeper" };

interface Monitored {
    role: keyof typeof JOBS;
    namespace: pulumi.Input<string>;
    selector: Record<string, pulumi.Input<string>>;
}

/** For the Prometheus Operator. `job` is the label that the alert rules select and group by. */
export function declarePodMonitor(
    { name, opts }: Pick<ClusterContext, "name" | "opts">,
    { labels, interval }: PodMonitorArgs,
    { role, namespace, selector }: Monitored,
): void {
    const job = `${JOBS[role]}-${slugOf(name)}`;
    const endpoint = {
        port: "metrics",
        // On a proxy, /metrics forwards to a member.
        path: role === "proxy" ? "/proxy/metrics" : "/metrics",
        interval,
        relabelings: [{ action: "replace", targetLabel: "job", replacement: job }],
    };
    new CustomResource(
        role === "keeper" ? keeperSlugOf(name) : uniqueSlugOf(name),
        {
            apiVersion: "monitoring.coreos.com/v1",
            kind: "PodMonitor",
            metadata: { namespace, labels },
            spec: { selector: { matchLabels: selector }, podMetricsEndpoints: [endpoint] },
        },
        opts,
    );
}
