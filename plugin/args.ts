// What the plugin takes and gives, where that is not what TypeScript does. tools/plugin/schema.ts reads these types.
import type { AlertRule } from "../components/monitoring/alert-rules";
import type { ClusterArgs as Own } from "../components/cluster/args";
import type { ClientConfigArgs as OwnClientConfig } from "../components/cluster/client-config";
import type { Cluster } from "../components/cluster/cluster";
import type { Ec2Args } from "../components/platforms/ec2/args";
import type { HostsArgs } from "../components/platforms/hosts/args";
import type { KubernetesArgs } from "../components/platforms/kubernetes/args";
import type { LocalArgs } from "../components/platforms/local";
import type { Proxy, ProxyArgs as OwnProxy } from "../components/proxy/proxy";

/** Pass exactly one. */
export interface PlatformArgs {
    /** Processes on the machine where Pulumi runs, on loopback. */
    local?: LocalArgs;
    /** Linux machines of your own, over SSH. */
    hosts?: HostsArgs;
    /** Pods, made with the component's Kubernetes provider. */
    kubernetes?: KubernetesArgs;
    /** Instances, made with the component's AWS provider. */
    ec2?: Ec2Args;
}

export interface ClusterArgs extends Omit<Own, "platform"> {
    /** Where the nodes run. Default: `local()`. */
    platform?: PlatformArgs;
    /** The program declares a Keeper with the duty `backup`, which keeps the schedule in `backup`. Default: false. */
    hasKeeper?: boolean;
}

export interface ProxyArgs extends Omit<OwnProxy, "platform"> {
    /** Where they run. It must reach the members' client URLs. Default: the cluster's, with its providers. */
    platform?: PlatformArgs;
}

export interface ClientConfigArgs extends OwnClientConfig {
    /** The client connects to this Cluster's members. Pass this or `proxy`. */
    cluster?: Cluster;
    /** The client connects through this Proxy. */
    proxy?: Proxy;
}

export interface AlertRulesResult {
    groups: { name: string; rules: AlertRule[] }[];
    /** The rule file's text. */
    json: string;
}

export interface DashboardResult {
    /** The dashboard's text. */
    json: string;
}
