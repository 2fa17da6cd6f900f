import * as pulumi from "@pulumi/pulumi";
import { declareBackupTrial } from "../../backups/backup-trial";
import { declareDynamic } from "../../dynamic-resource";
import type { BackupJob, ClusterContext } from "../platform";

export function declareBackupTimers(cluster: ClusterContext, { everyMinutes, files, nodes }: BackupJob): void {
    const { version, opts } = cluster;
    const job = pulumi.secret({ everyMinutes, files });
    const machines = nodes.map(({ resourceName, spec, credentials }) => {
        const machine = { node: spec, login: pulumi.secret(credentials) };
        const timer = declareDynamic(
            "BackupTimer",
            resourceName,
            { ...machine, version, job },
            { ...opts, additionalSecretOutputs: ["login", "job"] },
        );
        return { machine, timer };
    });
    declareBackupTrial(cluster, {
        job: { everyMinutes, files, version },
        runner: { machines: machines.map(({ machine }) => machine) },
        dependsOn: machines.map(({ timer }) => timer),
    });
}
