import * as pulumi from "@pulumi/pulumi";
import { namePrefixOf } from "../../backups/names";
import { originOf } from "./backup-job";
import { findHandle } from "../cluster/cluster-handle";
import { declareDynamic } from "../dynamic-resource";
import { whenMadeWith } from "../outputs";
import type { ClusterContext } from "../platforms/platform";

/** `job` is what the trial runs, and `runner` says where. `TrialInputs` has their types. */
export interface Trial {
    job: pulumi.Inputs;
    runner: pulumi.Inputs;
    /** What must be in place for the job to run. */
    dependsOn: pulumi.Resource[];
}

/** Makes the `up` that sets or changes a schedule run the backup job once, as a test. */
export function declareBackupTrial({ name, opts }: ClusterContext, { job, runner, dependsOn }: Trial): void {
    // A custom platform that wraps one of ours may pass another parent than the Cluster.
    const handle = findHandle(opts.parent);
    if (!handle) return;
    const store = whenMadeWith(originOf(handle), handle.data, (origin, { backup }) => ({
        s3: backup?.s3,
        namePrefix: namePrefixOf(origin),
    }));
    declareDynamic(
        "BackupTrial",
        name,
        { job: pulumi.secret(job), runner: pulumi.secret(runner), store: pulumi.secret(store) },
        pulumi.mergeOptions(opts, { dependsOn, additionalSecretOutputs: ["job"] } as pulumi.CustomResourceOptions),
    );
}
