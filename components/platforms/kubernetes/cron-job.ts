// Scheduled snapshots: etcdctl saves one in the etcd image, and the helper image uploads it.
import { CronJob } from "@pulumi/kubernetes/batch/v1";
import { Secret } from "@pulumi/kubernetes/core/v1";
import * as pulumi from "@pulumi/pulumi";
import type { Json } from "../../../spec/node-spec";
import { declareBackupTrial } from "../../backups/backup-trial";
import { uniqueSlugOf } from "../../names";
import type { BackupJob, ClusterContext } from "../platform";
import { CONTAINER_SECURITY, imageOf, POD_SECURITY, type PodArgs } from "./pod";

const [FILES, WORK] = ["/etc/backup", "/work"];
/** A Job's name adds 11 characters to the CronJob's, and Pulumi's suffix 9. */
const NAME_LENGTH = 36;

export interface CronJobSetting {
    namespace: pulumi.Input<string>;
    endpoint: pulumi.Input<string>;
    helperImage: pulumi.Input<string>;
    pod: pulumi.Output<PodArgs>;
    credentials: pulumi.Input<Json>;
}

export function declareCronJob(cluster: ClusterContext, job: BackupJob, setting: CronJobSetting): void {
    const { name, tls, version, opts } = cluster;
    const { namespace, endpoint, helperImage, pod, credentials } = setting;
    const resourceName = `${uniqueSlugOf(name).slice(-NAME_LENGTH).replace(/^-/, "")}-backup`;
    const metadata = { namespace, labels: pod.apply(({ labels }) => ({ ...labels })) };
    // The provider forgets an empty map when it replaces a Secret, and every preview would then add it.
    const secretMetadata = pulumi
        .output(metadata)
        .apply((all) => (Object.keys(all.labels).length > 0 ? all : { namespace: all.namespace }));
    const secret = new Secret(resourceName, { metadata: secretMetadata, stringData: job.files }, opts);

    const { everyMinutes } = job;
    const login = [`--cacert=${FILES}/ca.crt`, `--cert=${FILES}/client.pem`, `--key=${FILES}/client.pem`];
    const common = {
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
    const spec = {
        restartPolicy: "Never",
        automountServiceAccountToken: false,
        enableServiceLinks: false,
        securityContext: POD_SECURITY,
        imagePullSecrets: pod.apply(
            ({ image }) => image?.pullSecrets?.map((pullSecret) => ({ name: pullSecret })) ?? [],
        ),
        nodeSelector: pod.apply(({ nodeSelector }) => ({ ...nodeSelector })),
        tolerations: pod.apply(({ tolerations = [] }) => tolerations),
        initContainers: [save],
        containers: [upload],
        volumes: [
            { name: "files", secret: { secretName: secret.metadata.name, defaultMode: 0o440 } },
            { name: "work", emptyDir: {} },
        ],
    };
    const template = { metadata: { labels: metadata.labels }, spec };
    const cronJob = new CronJob(
        resourceName,
        {
            metadata,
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
