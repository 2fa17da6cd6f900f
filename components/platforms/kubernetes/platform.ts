import { StatefulSet } from "@pulumi/kubernetes/apps/v1";
import { Service } from "@pulumi/kubernetes/core/v1";
import { PodDisruptionBudget } from "@pulumi/kubernetes/policy/v1";
import * as pulumi from "@pulumi/pulumi";
import { digestOf } from "../../../base/json";
import type { KubernetesCredentials } from "../../../drivers/kubernetes/client/connect";
import type { Assigned } from "../../../drivers/kubernetes/client/openshift";
import type { KubernetesOptions } from "../../../drivers/kubernetes/driver";
import { ANNOTATIONS, LABELS, PORTS, SKIP_AWAIT, VOLUME } from "../../../drivers/kubernetes/names";
import type { KubernetesAccessState } from "../../../dynamic-providers/platforms/kubernetes-access";
import type { Json, NodeSpec } from "../../../spec/node-spec";
import { declareDynamic } from "../../dynamic-resource";
import type { HostedKeeper, KeeperHosting, KeeperJob } from "../../keepers/hosting";
import { uniqueSlugOf } from "../../names";
import { checkedOn } from "../../refusal";
import type { BackupJob, ClusterContext, DeclaredNode, NodeContext, Platform, Site } from "../platform";
import { declareTag } from "../tag";
import { withFormerNames } from "../../cluster/reclaim";
import type { KubernetesArgs } from "./args";
import { checkPodVersion, type Checked, checkedArguments } from "./check-args";
import { declareCronJob } from "./cron-job";
import { helperResourcesOf, withRoomForSnapshot, type Resources } from "./helper-resources";
import { declareKeeperPod } from "./keeper/deployment";
import { providerLogin } from "./login";
import { declareNetworkPolicy, declareProxyPolicy } from "./network-policy";
import { checkMounts } from "./pod/check-additions";
import { POD_ARGUMENTS, podTemplate, revisionOf, type PodArgs } from "./pod/template";
import { declarePodMonitor } from "./pod-monitor";

const DEFAULT_HELPER_IMAGE = "docker.io/curlimages/curl:8.11.1";
const DEFAULT_SIZE = "10Gi";

/** Each node is a pod with a volume and a DNS name of its own. It uses the Cluster's Kubernetes provider. */
export function kubernetes(args: KubernetesArgs = {}): Platform {
    return {
        runsProxies: true,
        setUp(cluster) {
            const given = checkedArguments(args, cluster.opts.parent);
            const site = new KubernetesSite(cluster, given, args.networkPolicy !== undefined, args.podMonitor);
            const role = cluster.upstream ? "proxy" : "member";
            if (args.podMonitor)
                declarePodMonitor(cluster, args.podMonitor, {
                    role,
                    namespace: site.namespace,
                    selector: { [LABELS.cluster]: site.tag },
                });
            return site;
        },
    };
}

class KubernetesSite implements Site {
    readonly policies: pulumi.Resource[] = [];
    readonly keepers: KeeperHosting = {
        bundle: "kubernetes",
        timeout: "place",
        takes: ["moveAfter", "image", "serviceAccount", "backupClaim"],
        declare: (job) => this.declareKeeper(job),
    };
    private readonly credentials: pulumi.Output<KubernetesCredentials>;
    readonly endpoint: pulumi.Output<string>;
    readonly namespace: pulumi.Output<string>;
    readonly tag: pulumi.Output<string>;
    private readonly assigned: pulumi.Output<Assigned>;
    private readonly domain: pulumi.Output<string>;
    private readonly clientService: pulumi.Output<string>;
    private readonly budget: pulumi.Output<string>;

    constructor(
        private readonly cluster: ClusterContext,
        private readonly args: Checked,
        private readonly hasPolicy: boolean,
        private readonly podMonitor: KubernetesArgs["podMonitor"],
    ) {
        const { name, opts, upstream } = cluster;
        const fresh = declareTag(name, "labels", opts);
        // With the earlier stack's label, new pods are behind its Service and inside its NetworkPolicy.
        const tag = this.former ? this.former.made.apply((made) => made.tag ?? fresh) : fresh;
        const login = declareDynamic<KubernetesAccessState>(
            "KubernetesAccess",
            name,
            {
                ...checkedOn(opts.parent, () => providerLogin(opts.parent)),
                wantedNamespace: args.namespace,
                freshTag: tag,
                isPreview: pulumi.runtime.isDryRun(),
                namespace: undefined,
                home: undefined,
                assigned: undefined,
                tag: undefined,
            },
            { ...opts, additionalSecretOutputs: ["kubeconfig"] },
        );
        const { kubeconfig, context, home } = login;
        this.credentials = pulumi.output({ kubeconfig, context, cluster: login.cluster, home });
        this.namespace = login.namespace;
        this.tag = login.tag;
        this.assigned = login.assigned;
        this.domain = args.clusterDomain.apply((domain) => domain ?? "cluster.local");
        this.clientService = this.declareClientService().metadata.name;
        this.budget = this.declareBudget().metadata.name;
        this.endpoint = this.urlOf(this.clientService, PORTS.client);
        if (hasPolicy) this.policies.push(declareNetworkPolicy(cluster, this, args.networkPolicy, this.labels()));
        if (upstream instanceof KubernetesSite && upstream.hasPolicy)
            this.policies.push(declareProxyPolicy(cluster, this, upstream, this.labels()));
    }

    /** A Proxy gets new pods and a new Service of its own. */
    private get former(): ClusterContext["former"] {
        return this.cluster.upstream ? undefined : this.cluster.former;
    }

    placement(): pulumi.Input<Json> {
        const { namespace, tag, domain } = this;
        const className = this.cluster.upstream ? undefined : this.args.storage.apply((storage) => storage?.className);
        return pulumi.output({ platform: "kubernetes", namespace, tag, domain, className });
    }

    declareNode({ slot, resourceName, name }: NodeContext): DeclaredNode {
        const { args, namespace, tag, assigned } = this;
        const { opts } = this.cluster;
        const isProxy = this.cluster.upstream !== undefined;
        const version = this.cluster.version.apply((given) => checkedOn(opts.parent, () => checkPodVersion(given)));
        const metadata = { name, namespace, labels: this.labels(), annotations: SKIP_AWAIT };
        const selector = { [LABELS.node]: name };
        const size = this.volumeSize();
        const retain = args.storage.apply((storage) => storage?.retain ?? false);
        const ownNames = pulumi.all([name, this.clientService, namespace, this.domain]).apply(namesOfServices);
        const clientNames = this.former ? withFormerNames(ownNames, this.former) : ownNames;
        const pod = this.podArgs().apply((given) => checkedOn(opts.parent, () => checkMounts(given, isProxy)));
        const revision = pulumi.all([pod, clientNames]).apply(([given, names]) => revisionOf(given, names));
        const templateFor = (release: pulumi.Input<string>): pulumi.Output<ReturnType<typeof podTemplate>> =>
            pulumi
                .all([pod, pulumi.output({ name, tag, slot, version: release, revision, assigned, isProxy })])
                .apply(([given, identity]) => podTemplate(given, identity));

        const template = templateFor(version);
        // A killed rollback can leave the earlier template in the spec. With this, Pulumi's return to it still shows as a write.
        const annotations = { ...SKIP_AWAIT, [ANNOTATIONS.template]: template.apply(digestOf) };
        const statefulSet = new StatefulSet(
            resourceName,
            {
                metadata: { ...metadata, annotations },
                spec: {
                    replicas: 0,
                    serviceName: name,
                    selector: { matchLabels: selector },
                    podManagementPolicy: "Parallel",
                    // The one pod is below the partition, so it keeps its template until the driver scales it to 0.
                    updateStrategy: { type: "RollingUpdate", rollingUpdate: { partition: 1 } },
                    template,
                    // The claim outlives the StatefulSet, as it does by default: only the driver deletes it, once that is safe.
                    volumeClaimTemplates: isProxy
                        ? undefined
                        : [
                              {
                                  metadata: { name: VOLUME, labels: { [LABELS.cluster]: tag } },
                                  spec: {
                                      accessModes: ["ReadWriteOnce"],
                                      storageClassName: args.storage.apply((storage) => storage?.className),
                                      resources: { requests: { storage: size } },
                                  },
                              },
                          ],
                },
            },
            // The driver owns `replicas`. A claim template cannot change, so the driver resizes the claim itself.
            {
                ...opts,
                ignoreChanges: [
                    "spec.replicas",
                    ...(isProxy ? [] : ["spec.volumeClaimTemplates[0].spec.resources.requests.storage"]),
                ],
            },
        );
        const ports = [portOf("client"), ...(isProxy ? [] : [portOf("peer")])];
        // A headless Service's name does not exist until its pod does, and DNS caches the miss for 30 s. So this one is not headless.
        const service = new Service(
            resourceName,
            { metadata, spec: { selector, publishNotReadyAddresses: true, ports } },
            { ...opts, dependsOn: statefulSet },
        );

        const options: Record<keyof KubernetesOptions | "template", pulumi.Input<Json>> = {
            // Never read. A change has the node prepared again, and the driver then copies the new StatefulSet.
            // It leaves out the version, which has that effect anyway, and which a preview may not know.
            template: templateFor("").apply(digestOf),
            namespace,
            revision,
            size,
            retain,
            budget: this.budget,
            helperImage: this.helperImage(),
            helperResources: this.helperResources().apply(({ given, usual }) => given ?? usual),
        };
        const spec: pulumi.Output<NodeSpec> = pulumi.output({
            id: pulumi.interpolate`${namespace}/${name}`,
            name,
            peerUrl: this.urlOf(name, PORTS.peer),
            clientUrl: this.urlOf(name, PORTS.client),
            clientNames,
            driver: "kubernetes",
            credentials: "kubernetes",
            options,
        });
        return { spec, credentials: this.credentials, resources: [statefulSet, service, ...this.policies] };
    }

    scheduleBackups(job: BackupJob): void {
        const { namespace, tag, assigned, endpoint, credentials } = this;
        declareCronJob(this.cluster, job, {
            namespace,
            tag,
            assigned,
            resources: pulumi
                .all([this.helperResources(), this.volumeSize()])
                .apply(([{ given, usual }, size]) => given ?? withRoomForSnapshot(usual, size)),
            endpoint,
            credentials,
            helperImage: this.helperImage(),
            pod: this.podArgs(),
        });
    }

    private declareKeeper(job: KeeperJob): HostedKeeper {
        const { namespace, tag, assigned, podMonitor } = this;
        this.args.storage.apply((storage) => {
            checkedOn(job.opts.parent, () => {
                if (storage?.retain && job.options.moveAfterMs !== undefined)
                    throw new Error(
                        "`moveAfter` deletes a member's volume claim, and the platform has `storage.retain`. Remove one of the two.",
                    );
            });
        });
        const keeper = declareKeeperPod(job, {
            namespace,
            tag,
            assigned,
            login: this.credentials,
            pod: this.podArgs(),
        });
        if (podMonitor) declarePodMonitor(job, podMonitor, { role: "keeper", namespace, selector: keeper.selector });
        return keeper;
    }

    private podArgs(): pulumi.Output<PodArgs> {
        return pulumi.output(Object.fromEntries(POD_ARGUMENTS.map((key) => [key, this.args[key]])));
    }

    private helperImage(): pulumi.Output<string> {
        return this.args.helperImage.apply((image) => image ?? DEFAULT_HELPER_IMAGE);
    }

    private helperResources(): pulumi.Output<{ given?: Resources; usual: Resources }> {
        return pulumi.output({ given: this.args.helperResources, usual: this.args.resources.apply(helperResourcesOf) });
    }

    private volumeSize(): pulumi.Output<string> {
        return this.args.storage.apply((storage) => storage?.size ?? DEFAULT_SIZE);
    }

    private declareClientService(): Service {
        const { clientService } = this.args;
        const annotations = clientService.apply((given) => ({ ...given?.annotations, ...SKIP_AWAIT }));
        return new Service(
            `${uniqueSlugOf(this.cluster.name)}-client`,
            {
                metadata: { namespace: this.namespace, labels: this.labels(), annotations },
                spec: {
                    type: clientService.apply((given) => given?.type ?? "ClusterIP"),
                    selector: { [LABELS.cluster]: this.tag },
                    ports: [portOf("client")],
                },
            },
            this.cluster.opts,
        );
    }

    /** The budget uses `minAvailable`, since `maxUnavailable` does not count a StatefulSet whose one pod is gone. */
    private declareBudget(): PodDisruptionBudget {
        const { size, upstream, opts } = this.cluster;
        return new PodDisruptionBudget(
            uniqueSlugOf(this.cluster.name),
            {
                metadata: { namespace: this.namespace, labels: this.labels(), annotations: SKIP_AWAIT },
                spec: {
                    minAvailable: upstream ? size - 1 : size,
                    selector: { matchLabels: { [LABELS.cluster]: this.tag } },
                },
            },
            // For members the driver owns the number, which follows the live voters and not the program.
            upstream ? opts : { ...opts, ignoreChanges: ["spec.minAvailable"] },
        );
    }

    private labels(): pulumi.Output<Record<string, string>> {
        return pulumi
            .all([this.args.labels, this.tag])
            .apply(([labels, tag]) => ({ ...labels, [LABELS.cluster]: tag }));
    }

    private urlOf(service: pulumi.Output<string>, port: number): pulumi.Output<string> {
        return pulumi.interpolate`${this.cluster.tls ? "https" : "http"}://${service}.${this.namespace}.svc.${this.domain}:${port}`;
    }
}

function portOf(name: keyof typeof PORTS): { name: string; port: number; targetPort: string } {
    return { name, port: PORTS[name], targetPort: name };
}

/** Every name by which a pod can reach the two Services, and the local end of a `kubectl port-forward`. */
function namesOfServices([own, shared, namespace, domain]: [string, string, string, string]): string[] {
    const endings = ["", `.${namespace}`, `.${namespace}.svc`, `.${namespace}.svc.${domain}`];
    return [...[own, shared].flatMap((service) => endings.map((ending) => service + ending)), "localhost", "127.0.0.1"];
}
