import { CustomResource } from "@pulumi/kubernetes/apiextensions";
import type * as pulumi from "@pulumi/pulumi";
import { LABELS } from "../../../drivers/kubernetes/names";
import { slugOf, uniqueSlugOf } from "../../names";
import type { ClusterContext } from "../platform";
import type { PodMonitorArgs } from "./args";

/** For the Prometheus Operator. `job` is the label that the alert rules select and group by. */
export function declarePodMonitor(
    { name, upstream, opts }: ClusterContext,
    { labels, interval }: PodMonitorArgs,
    { namespace, tag }: Record<"namespace" | "tag", pulumi.Input<string>>,
): void {
    const job = `${upstream ? "grpc-proxy" : "etcd"}-${slugOf(name)}`;
    const endpoint = {
        port: "metrics",
        // On a proxy, /metrics forwards to a member.
        path: upstream ? "/proxy/metrics" : "/metrics",
        interval,
        relabelings: [{ action: "replace", targetLabel: "job", replacement: job }],
    };
    new CustomResource(
        uniqueSlugOf(name),
        {
            apiVersion: "monitoring.coreos.com/v1",
            kind: "PodMonitor",
            metadata: { namespace, labels },
            spec: { selector: { matchLabels: { [LABELS.cluster]: tag } }, podMetricsEndpoints: [endpoint] },
        },
        opts,
    );
}
