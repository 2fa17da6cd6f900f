// A keeper on Kubernetes. It is a Deployment, since a StatefulSet would not replace a pod whose host is gone.
import { Deployment } from "@pulumi/kubernetes/apps/v1";
import { ServiceAccount } from "@pulumi/kubernetes/core/v1";
import { Role, RoleBinding } from "@pulumi/kubernetes/rbac/v1";
import * as pulumi from "@pulumi/pulumi";
import { POD_FILES } from "../../../../drivers/keeper/pod";
import { NODE_VERSION, nodeFlagsOf, SYSTEM_CAS } from "../../../../drivers/keeper/program";
import type { KubernetesCredentials } from "../../../../drivers/kubernetes/client/connect";
import type { Assigned } from "../../../../drivers/kubernetes/client/openshift";
import { ANNOTATIONS, LABELS, PORTS, SKIP_AWAIT } from "../../../../drivers/kubernetes/names";
import { whenMade } from "../../../outputs";
import { declareInstall, METRICS_PORT_OFFSET, type HostedKeeper, type KeeperJob } from "../../../keepers/hosting";
import { keeperSlugOf } from "../../../names";
import { CONTAINER_SECURITY } from "../pod/security";
import type { PodArgs } from "../pod/template";
import { besideMembers } from "../pod/beside-members";
import { rulesFor } from "./role";

const DEFAULT_IMAGE = `docker.io/library/node:${NODE_VERSION}-alpine`;
const FILES = "/etc/keeper";
const UNPACK = `eval(String(require("zlib").brotliDecompressSync(require("fs").readFileSync("${FILES}/${POD_FILES.program}"))))`;
const RESOURCES = { requests: { cpu: "20m", memory: "128Mi" }, limits: { memory: "512Mi" } };
/** Kubernetes would wait for five minutes before it moves the keeper off a dead host. */
const LEAVES_DEAD_HOSTS = ["not-ready", "unreachable"].map((state) => ({
    key: `node.kubernetes.io/${state}`,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 20,
}));

export interface KeeperSetting {
    namespace: pulumi.Output<string>;
    /** The members' label. */
    tag: pulumi.Output<string>;
    assigned: pulumi.Output<Assigned>;
    login: pulumi.Output<KubernetesCredentials>;
    pod: pulumi.Output<PodArgs>;
}

/** Also returns the labels that select its pod. */
export function declareKeeperPod(
    job: KeeperJob,
    setting: KeeperSetting,
): HostedKeeper & { selector: Record<string, pulumi.Input<string>> } {
    const { opts, options, kit, revision, given, store } = job;
    const { namespace, tag, assigned, login, pod } = setting;
    const resourceName = keeperSlugOf(job.name);
    const labels = pulumi.all([pod, tag]).apply(([own, known]) => ({ ...own.labels, [LABELS.keeperOf]: known }));
    const metadata = { namespace, labels, annotations: SKIP_AWAIT };

    const accountMetadata = {
        ...metadata,
        name: given.apply(({ serviceAccount }) => serviceAccount?.name) as pulumi.Output<string>,
        annotations: given.apply(({ serviceAccount }) => ({ ...serviceAccount?.annotations, ...SKIP_AWAIT })),
    };
    const account = new ServiceAccount(resourceName, { metadata: accountMetadata }, opts);
    const { name, uid } = account.metadata;
    const rules = pulumi.unsecret(
        whenMade(kit, ({ nodes }) =>
            rulesFor(
                options,
                nodes.map((node) => node.name),
            ),
        ),
    );
    const role = new Role(resourceName, { metadata, rules }, opts);
    const binding = new RoleBinding(
        resourceName,
        {
            metadata,
            roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: role.metadata.name },
            subjects: [{ kind: "ServiceAccount", name, namespace }],
        },
        opts,
    );

    const port = given.apply(({ metricsPort }) => metricsPort ?? PORTS.metrics + METRICS_PORT_OFFSET);
    // With no kubeconfig, the driver logs in as the pod's ServiceAccount.
    const credentials = { kubernetes: { home: whenMade(login, ({ home }) => home) } };
    // With no host, Node.js listens on IPv6 as well, where the pod has it.
    const files = declareInstall(
        job,
        { secret: { namespace, name, owner: { name, uid } }, login },
        { credentials, metrics: { port } },
    );

    const [directory, claimName] = [store?.directory, given.apply(({ backupClaim = "" }) => backupClaim)];
    const container = {
        name: "keeper",
        image: given.apply(({ image }) => image ?? DEFAULT_IMAGE),
        command: ["node", ...nodeFlagsOf(store !== undefined), "-e", UNPACK, `${FILES}/${POD_FILES.kit}`],
        env: store && [SYSTEM_CAS],
        ports: [{ name: "metrics", containerPort: port }],
        volumeMounts: [
            { name: "files", mountPath: FILES, readOnly: true },
            ...(directory ? [{ name: "backups", mountPath: directory.apply(String) }] : []),
        ],
        // A ResourceQuota that counts limits on the processor refuses a pod that has none.
        resources: pod.apply(({ resources }) => ({
            ...RESOURCES,
            limits: { ...RESOURCES.limits, ...(resources?.limits?.cpu && { cpu: "1" }) },
        })),
        livenessProbe: {
            httpGet: { path: "/healthz", port: "metrics" },
            periodSeconds: 20,
            failureThreshold: 6,
            timeoutSeconds: 5,
        },
        terminationMessagePolicy: "FallbackToLogsOnError",
        securityContext: CONTAINER_SECURITY,
    };
    const spec = {
        containers: [container],
        volumes: [
            { name: "files", secret: { secretName: name, defaultMode: 0o440 } },
            ...(directory ? [{ name: "backups", persistentVolumeClaim: { claimName } }] : []),
        ],
        serviceAccountName: name,
        ...besideMembers(tag, assigned, pod),
        tolerations: pod.apply(({ tolerations = [] }) => [...LEAVES_DEAD_HOSTS, ...tolerations]),
        priorityClassName: pod.apply(({ priorityClassName }) => priorityClassName),
    };
    const selector = { [LABELS.keeperOf]: tag, [LABELS.keeper]: resourceName };
    const template = {
        metadata: {
            labels: labels.apply((all) => ({ ...all, [LABELS.keeper]: resourceName })),
            annotations: pulumi
                .all([pod, revision])
                .apply(([{ annotations }, known]) => ({ ...annotations, [ANNOTATIONS.revision]: known })),
        },
        spec,
    };
    const deployment = new Deployment(
        resourceName,
        // It has the name of its Secret, by which the install finds it.
        {
            metadata: { ...metadata, name },
            spec: { replicas: 1, revisionHistoryLimit: 0, selector: { matchLabels: selector }, template },
        },
        pulumi.mergeOptions(opts, { dependsOn: [files, binding] }),
    );
    return {
        install: files,
        runsIn: deployment,
        selector,
        metricsUrl: pulumi.output(undefined),
        logLocation: pulumi.interpolate`\`kubectl logs -n ${namespace} deployment/${name}\``,
    };
}
