import type { types } from "@pulumi/kubernetes";
import { NetworkPolicy } from "@pulumi/kubernetes/networking/v1";
import * as pulumi from "@pulumi/pulumi";
import { LABELS, PORTS } from "../../../drivers/kubernetes/names";
import { uniqueSlugOf } from "../../names";
import type { ClusterContext } from "../platform";
import type { NetworkPolicyArgs } from "./args";

type Peer = pulumi.Unwrap<types.input.networking.v1.NetworkPolicyPeer>;
type Rule = pulumi.Unwrap<types.input.networking.v1.NetworkPolicyIngressRule>;

/** The pods of one Cluster or Proxy. */
export type Pods = Record<"namespace" | "tag", pulumi.Output<string>>;

/** Kubernetes reads a rule with an empty `from` as "anyone", so an empty list makes no rule. */
function allow(port: keyof typeof PORTS, from: Peer[] | undefined): Rule[] {
    return from?.length === 0 ? [] : [{ from, ports: [{ port: PORTS[port], protocol: "TCP" }] }];
}

export function ingressOf(given: pulumi.Unwrap<NetworkPolicyArgs>, tag: string, isProxy: boolean): Rule[] {
    const [own, backups] = [LABELS.cluster, LABELS.backupOf].map((label) => [
        { podSelector: { matchLabels: { [label]: tag } } },
    ]) as [Peer[], Peer[]];
    return [
        ...(isProxy ? [] : allow("peer", [...own, ...(given.peers ?? [])])),
        ...allow("client", given.clients && [...own, ...backups, ...given.clients]),
        ...allow("metrics", given.metrics),
    ];
}

export function declareNetworkPolicy(
    cluster: ClusterContext,
    pods: Pods,
    args: pulumi.Output<pulumi.Unwrap<NetworkPolicyArgs> | undefined>,
    labels: pulumi.Input<Record<string, string>>,
): NetworkPolicy {
    const ingress = pulumi
        .all([args, pods.tag])
        .apply(([given, tag]) => ingressOf(given ?? {}, tag, cluster.upstream !== undefined));
    return declarePolicy(uniqueSlugOf(cluster.name), cluster.opts, { ...pods, labels }, ingress);
}

/**
 * Policies add up, so a Proxy lets itself in to the members with one of its own. Without the members' policy, this one
 * would block their peer port. So it is created after that policy, and deleted before it.
 */
export function declareProxyPolicy(
    proxy: ClusterContext,
    { namespace, tag }: Pods,
    members: Pods & { policies: pulumi.Resource[] },
    labels: pulumi.Input<Record<string, string>>,
): NetworkPolicy {
    const ingress = pulumi.all([namespace, tag]).apply(([name, value]) =>
        allow("client", [
            {
                namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } },
                podSelector: { matchLabels: { [LABELS.cluster]: value } },
            },
        ]),
    );
    const target = { namespace: members.namespace, tag: members.tag, labels };
    const opts = pulumi.mergeOptions(proxy.opts, { dependsOn: members.policies });
    return declarePolicy(`${uniqueSlugOf(proxy.name)}-members`, opts, target, ingress);
}

function declarePolicy(
    name: string,
    opts: pulumi.CustomResourceOptions,
    { namespace, tag, labels }: Pods & { labels: pulumi.Input<Record<string, string>> },
    ingress: pulumi.Output<Rule[]>,
): NetworkPolicy {
    const spec = { podSelector: { matchLabels: { [LABELS.cluster]: tag } }, policyTypes: ["Ingress"], ingress };
    return new NetworkPolicy(name, { metadata: { namespace, labels }, spec }, opts);
}
