// The pod of one node. The image has no shell, so all that etcd needs is in the ticket that the driver mounts.
import { createHash } from "node:crypto";
import type { types } from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Assigned } from "../../../../drivers/kubernetes/client/openshift";
import {
    ANNOTATIONS,
    CONFIG_KEY,
    CONTAINER,
    LABELS,
    MOUNTS,
    PORTS,
    VOLUME,
    TICKET_VOLUME,
} from "../../../../drivers/kubernetes/names";
import { ALIVE_PATH } from "../../../../etcd/metrics/port";
import { isRecord } from "../../../../spec/checks";
import type { KubernetesArgs } from "../args";
import { overlay } from "./overlay";
import { proxyContainer } from "./proxy-container";
import { CONTAINER_SECURITY, podSecurityOf } from "./security";
import { affinityOf, constraintsOf } from "./spread";

const DEFAULT_REPOSITORY = "gcr.io/etcd-development/etcd";
const DEFAULT_RESOURCES = { requests: { cpu: "100m", memory: "256Mi" } };

/** etcd calls only its peers and members. AKS gives every pod its cluster's HTTP proxy, which cannot reach those. */
export const NO_PROXY = ["NO_PROXY", "no_proxy"].map((name) => ({ name, value: "*" }));

export const POD_ARGUMENTS = [
    "image",
    "resources",
    "nodeSelector",
    "tolerations",
    "priorityClassName",
    "spread",
    "zones",
    "topologySpreadConstraints",
    "affinity",
    "serviceAccountName",
    "env",
    "volumes",
    "volumeMounts",
    "podSpec",
    "securityContext",
    "labels",
    "annotations",
] as const;

export type PodArgs = pulumi.Unwrap<Pick<KubernetesArgs, (typeof POD_ARGUMENTS)[number]>>;

export interface PodIdentity {
    name: string;
    /** The label that all of the cluster's pods share. */
    tag: string;
    slot: number;
    version: string;
    revision: string;
    assigned: Assigned;
    isProxy?: boolean;
}

/**
 * A digest of the user's values alone, so that a new release of this package restarts no member. It is stored, and
 * fast-json-stable-stringify would change it: that sorts a label "10" before "9", where an object lists "9" first.
 */
export function revisionOf(args: PodArgs, clientNames: string[]): string {
    const sorted = (_key: string, value: unknown): unknown =>
        isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
    return createHash("sha256")
        .update(JSON.stringify([args, clientNames], sorted))
        .digest("hex")
        .slice(0, 16);
}

export function podTemplate(args: PodArgs, pod: PodIdentity): types.input.core.v1.PodTemplateSpec {
    const { env, volumes, volumeMounts } = args;
    const additions = { containers: [{ name: CONTAINER, env, volumeMounts }], volumes };
    const spec = [additions, args.podSpec].reduce<unknown>(overlay, ownSpec(args, pod));
    return {
        metadata: {
            labels: {
                "app.kubernetes.io/name": pod.isProxy ? "etcd-grpc-proxy" : "etcd",
                ...args.labels,
                [LABELS.cluster]: pod.tag,
                [LABELS.slot]: String(pod.slot),
                [LABELS.node]: pod.name,
            },
            annotations: {
                ...args.annotations,
                [ANNOTATIONS.revision]: pod.revision,
                [ANNOTATIONS.version]: pod.version,
            },
        },
        spec: spec as types.input.core.v1.PodSpec,
    };
}

function ownSpec(args: PodArgs, pod: PodIdentity): types.input.core.v1.PodSpec {
    return {
        containers: [{ ...container(args, pod.version), ...(pod.isProxy && proxyContainer(pod.name, NO_PROXY)) }],
        volumes: [{ name: TICKET_VOLUME, secret: { secretName: pod.name, defaultMode: 0o440 } }],
        securityContext: podSecurityOf(pod.tag, pod.assigned, args.securityContext),
        serviceAccountName: args.serviceAccountName,
        // Kubernetes fills each of the two from the other, so an account can be removed only if both are ours.
        serviceAccount: args.serviceAccountName,
        automountServiceAccountToken: false,
        // A Service called etcd would give the pod ETCD_* variables, which etcd would read as options.
        enableServiceLinks: false,
        affinity: affinityOf(args, pod),
        topologySpreadConstraints: constraintsOf(args, pod),
        imagePullSecrets: args.image?.pullSecrets?.map((name) => ({ name })),
        nodeSelector: args.nodeSelector,
        tolerations: args.tolerations,
        priorityClassName: args.priorityClassName,
    };
}

export function imageOf(image: PodArgs["image"], version: string): string {
    return `${image?.repository ?? DEFAULT_REPOSITORY}:v${version}${image?.digest ? `@${image.digest}` : ""}`;
}

function container({ image, resources }: PodArgs, version: string): types.input.core.v1.Container {
    const probe = (path: string, periodSeconds: number, failureThreshold: number): types.input.core.v1.Probe => ({
        httpGet: { path, port: "metrics" },
        periodSeconds,
        failureThreshold,
        timeoutSeconds: 5,
    });
    return {
        name: CONTAINER,
        image: imageOf(image, version),
        command: ["/usr/local/bin/etcd", "--config-file", `${MOUNTS.ticket}/${CONFIG_KEY}`],
        env: NO_PROXY,
        ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
        volumeMounts: [
            { name: VOLUME, mountPath: MOUNTS.data },
            { name: TICKET_VOLUME, mountPath: MOUNTS.ticket, readOnly: true },
        ],
        resources: resources ?? DEFAULT_RESOURCES,
        // On the metrics port, /livez needs no quorum, and /readyz needs a voter that serves a linearizable read.
        // A large database takes long to open.
        startupProbe: probe(ALIVE_PATH, 1, 1800),
        livenessProbe: probe(ALIVE_PATH, 10, 12),
        readinessProbe: probe("/readyz", 1, 2),
        // The driver reads from the pod's status why etcd has exited.
        terminationMessagePolicy: "FallbackToLogsOnError",
        securityContext: CONTAINER_SECURITY,
    };
}
