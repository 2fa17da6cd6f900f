// Scheduled snapshots: etcdctl saves one in the etcd image, and the helper image uploads it.
import { CronJob } from "@pulumi/kubernetes/batch/v1";
import { Secret } from "@pulumi/kubernetes/core/v1";
import * as pulumi from "@pulumi/pulumi";
import { digestOf } from "../../../base/json";
import type { Assigned } from "../../../drivers/kubernetes/client/openshift";
import { LABELS } from "../../../drivers/kubernetes/names";
import type { Json } from "../../../spec/node-spec";
import { declareBackupTrial } from "../../backups/backup-trial";
import { whenMade } from "../../outputs";
import { uniqueSlugOf } from "../../names";
import type { BackupJob, ClusterContext } from "../platform";
import type { Resources } from "./helper-resources";
import { imageOf, NO_PROXY, type PodArgs } from "./pod/template";
import { CONTAINER_SECURITY } from "./pod/security";
import { besideMembers } from "./pod/beside-members";

const [FILES, WORK] = ["/etc/backup", "/work"];
/** Part of the stored names of the resources. */
const NAME_LENGTH = 36;
/** Brings the CronJob's name to 52 characters, which is the most that leaves room for the names of its Jobs. */
const TAG_LENGTH = 24;

/** kube-state-metrics exports no labels by default, so the alert on backups knows our CronJobs by this form of name. */
export function cronJobNameOf(tag: string): string {
    return `pulumi-etcd-${tag.slice(0, TAG_LENGTH).replace(/-$/, "")}-backup-${digestOf({ tag }).slice(0, 8)}`;
}

export interface CronJobSetting {
    namespace: pulumi.Input<string>;
    tag: pulumi.Output<string>;
    assigned: pulumi.Output<Assigned>;
    resources: pulumi.Output<Resources>;
    endpoint: pulumi.Input<string>;
    helperImage: pulumi.Input<string>;
    pod: pulumi.Output<PodArgs>;
    credentials: pulumi.Input<Json>;
}

export function declareCronJob(cluster: ClusterContext, job: BackupJob, setting: CronJobSetting): void {
    const { name, tls, hasPasswords, version, opts } = cluster;
    const { namespace, tag, assigned, resources, endpoint, helperImage, pod, credentials } = setting;
    const resourceName = `${uniqueSlugOf(name).slice(-NAME_LENGTH).replace(/^-/, "")}-backup`;
    const metadata = { namespace, labels: pod.apply(({ labels }) => ({ ...labels })) };
    // The provider forgets an empty map when it replaces a Secret, and every preview would then add it.
    const secretMetadata = pulumi
        .output(metadata)
        .apply((all) => (Object.keys(all.labels).length > 0 ? all : { namespace: all.namespace }));
    const secret = new Secret(resourceName, { metadata: secretMetadata, stringData: job.files }, opts);

    const { everyMinutes } = job;
    const login = [
        `--cacert=${FILES}/ca.crt`,
        ...(hasPasswords ? [] : [`--cert=${FILES}/client.pem`, `--key=${FILES}/client.pem`]),
    ];
    const user = { name: "ETCDCTL_USER", valueFrom: { secretKeyRef: { name: secret.metadata.name, key: "user" } } };
    const common = {
        resources,
        securityContext: CONTAINER_SECURITY,
        terminationMessagePolicy: "FallbackToLogsOnError",
        volumeMounts: [
            { name: "files", mountPath: FILES, readOnly: true },
            { name: "work", mountPath: WORK },
        ],
    };
    const save = {
        ...common,
        name: "save",
        env: hasPasswords ? [...NO_PROXY, user] : NO_PROXY,
        image: pulumi.all([pod, version]).apply(([{ image }, known]) => imageOf(image, known)),
        command: ["/usr/local/bin/etcdctl", pulumi.interpolate`--endpoints=${endpoint}`, ...(tls ? login : [])],
        args: ["snapshot", "save", `${WORK}/snapshot.db`],
    };
    const upload = {
        ...common,
        name: "upload",
        image: helperImage,
        command: ["sh", `${FILES}/upload.sh`, `${WORK}/snapshot.db`],
    };
    const account = pod.apply(({ serviceAccountName }) => serviceAccountName);
    const spec = {
        restartPolicy: "Never",
        automountServiceAccountToken: false,
        ...besideMembers(tag, assigned, pod),
        serviceAccountName: account,
        serviceAccount: account,
        tolerations: pod.apply(({ tolerations = [] }) => tolerations),
        initContainers: [save],
        containers: [upload],
        volumes: [
            { name: "files", secret: { secretName: secret.metadata.name, defaultMode: 0o440 } },
            { name: "work", emptyDir: {} },
        ],
    };
    const template = {
        metadata: {
            labels: pulumi.all([pod, tag]).apply(([{ labels }, known]) => ({ ...labels, [LABELS.backupOf]: known })),
            annotations: pod.apply(({ annotations }) => annotations),
        },
        spec,
    };
    const cronJob = new CronJob(
        resourceName,
        {
            metadata: { ...metadata, name: whenMade(tag, cronJobNameOf) },
            spec: {
                schedule: everyMinutes < 60 ? `*/${everyMinutes} * * * *` : `0 */${everyMinutes / 60} * * *`,
                timeZone: "Etc/UTC",
                concurrencyPolicy: "Forbid",
                successfulJobsHistoryLimit: 1,
                jobTemplate: {
                    spec: {
                        backoffLimit: 2,
                        activeDeadlineSeconds: 3600,
                        template,
                    },
                },
            },
        },
        opts,
    );
    declareBackupTrial(cluster, {
        job: { everyMinutes, files: job.files, namespace, template },
        runner: { cronJob: { namespace, name: cronJob.metadata.name }, credentials },
        dependsOn: [cronJob],
    });
}
