import type { types } from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";

type List<Item> = pulumi.Input<pulumi.Input<Item>[]>;
type Labels = pulumi.Input<Record<string, pulumi.Input<string>>>;

/** Unless its comment says otherwise, a change to one of these restarts the members one by one. */
export interface KubernetesArgs {
    /**
     * It must exist. A new value means new nodes.
     * Default: the provider's namespace, or else its context's, when the cluster is created.
     */
    namespace?: pulumi.Input<string | undefined>;
    image?: pulumi.Input<ImageArgs>;
    /**
     * An image with a shell, tar, gzip and curl 7.75 or later, for restores and scheduled snapshots. Members do not use
     * it, so a change needs no restart. Default: `"docker.io/curlimages/curl:8.11.1"`.
     */
    helperImage?: pulumi.Input<string | undefined>;
    /**
     * Of the containers that copy files or take scheduled snapshots. A change needs no restart. Default: small requests,
     * the limits on CPU and memory that `resources` has, and scratch space for one snapshot.
     */
    helperResources?: pulumi.Input<types.input.core.v1.ResourceRequirements>;
    storage?: pulumi.Input<StorageArgs>;
    /** Of the etcd container. Default: requests of 100m CPU and 256Mi memory, and no limits. */
    resources?: pulumi.Input<types.input.core.v1.ResourceRequirements>;
    /**
     * Each field replaces the default of that name, for every pod. Default: the ids that OpenShift gives the namespace, or
     * else 65532, and one SELinux level for the whole cluster.
     */
    securityContext?: pulumi.Input<types.input.core.v1.PodSecurityContext>;
    /** Default: none. */
    nodeSelector?: Labels;
    /** Default: none. */
    tolerations?: List<types.input.core.v1.Toleration>;
    /** Default: none. */
    priorityClassName?: pulumi.Input<string | undefined>;
    /** Whether each member must have a host of its own. Default: `"preferred"`. */
    spread?: pulumi.Input<"preferred" | "required" | undefined>;
    /**
     * Whether the members must be spread over at least three zones. A volume ties its member to a zone, so name the
     * members that have to move in `replace` too. Default: `"preferred"`.
     */
    zones?: pulumi.Input<"preferred" | "required" | undefined>;
    /** One with no `labelSelector` counts this cluster's pods. Default: none. */
    topologySpreadConstraints?: List<types.input.core.v1.TopologySpreadConstraint>;
    /** It is added to the package's own rules. Default: none. */
    affinity?: pulumi.Input<types.input.core.v1.Affinity>;
    /** For every pod. Its token is not mounted. Default: the namespace's default account. */
    serviceAccountName?: pulumi.Input<string | undefined>;
    /** Of the etcd container, such as `GOMEMLIMIT`. etcd's own options go in `settings`. Default: none. */
    env?: List<types.input.core.v1.EnvVar>;
    /** More volumes for the pod. Default: none. */
    volumes?: List<types.input.core.v1.Volume>;
    /** Where the etcd container mounts those. Default: none. */
    volumeMounts?: List<types.input.core.v1.VolumeMount>;
    /**
     * Is merged into the pod's spec, for what has no argument. Objects are merged, and so are lists of named items, such
     * as `containers`, where ours is called `etcd`. Any other value takes the place of ours. Default: none.
     */
    podSpec?: pulumi.Input<Partial<types.input.core.v1.PodSpec>>;
    /** Declares a NetworkPolicy that lets only members reach the peer port. A plain object. Needs no restart. Default: none. */
    networkPolicy?: NetworkPolicyArgs;
    /** For the pods, the StatefulSets, the Services and the budget. Default: none. */
    labels?: Labels;
    /** For every pod. Default: none. */
    annotations?: Labels;
    /** The Kubernetes cluster's DNS domain. A new value means new nodes. Default: `"cluster.local"`. */
    clusterDomain?: pulumi.Input<string | undefined>;
    clientService?: pulumi.Input<ClientServiceArgs>;
    /** Declares a PodMonitor, whose kind the Prometheus Operator must have installed. A plain object. Needs no restart. Default: none. */
    podMonitor?: PodMonitorArgs;
}

export interface NetworkPolicyArgs {
    /** Who may reach the client port, besides the cluster's own proxies and backups. Default: anyone. */
    clients?: List<types.input.networking.v1.NetworkPolicyPeer>;
    /** Who may reach the metrics port. Default: anyone. */
    metrics?: List<types.input.networking.v1.NetworkPolicyPeer>;
    /** Who else may reach the peer port: members in another namespace or outside Kubernetes, during a move. Default: nobody. */
    peers?: List<types.input.networking.v1.NetworkPolicyPeer>;
}

export interface PodMonitorArgs {
    /** Those that your Prometheus selects PodMonitors by. Default: none. */
    labels?: Labels;
    /** Such as `"30s"`. Default: that of your Prometheus. */
    interval?: pulumi.Input<string | undefined>;
}

export interface ImageArgs {
    /** Without a tag: the tag is the cluster's `version`. Default: `"gcr.io/etcd-development/etcd"`. */
    repository?: pulumi.Input<string | undefined>;
    /** `sha256:…` of the image of `version`. Change the two together. Default: none. */
    digest?: pulumi.Input<string | undefined>;
    /** Names of Secrets in the namespace. Default: none. */
    pullSecrets?: pulumi.Input<pulumi.Input<string>[]>;
}

export interface StorageArgs {
    /** A new value means new nodes. Default: the Kubernetes cluster's default class. */
    className?: pulumi.Input<string | undefined>;
    /** A larger one expands the volumes, where their class allows, with no restart. Default: `"10Gi"`. */
    size?: pulumi.Input<string | undefined>;
    /** Keep a node's claim when the node is deleted. Needs no restart. Default: false. */
    retain?: pulumi.Input<boolean | undefined>;
}

/** The Service that sends clients to healthy voters. A change needs no restart. */
export interface ClientServiceArgs {
    /** Default: `"ClusterIP"`. */
    type?: pulumi.Input<"ClusterIP" | "NodePort" | "LoadBalancer" | undefined>;
    /** Default: none. */
    annotations?: Labels;
}
