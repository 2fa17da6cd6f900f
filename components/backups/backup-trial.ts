import * as pulumi from "@pulumi/pulumi";
import { namePrefixOf } from "../../backups/names";
import { originOf } from "./backup-job";
import { findHandle } from "../cluster/cluster-handle";
import { declareHosted, whenMade } from "../dynamic-resource";
import type { ClusterContext } from "../platforms/platform";

/** `job` and `runner` are those of `TrialInputs`. */
export interface Trial {
    job: pulumi.Inputs;
    runner: pulumi.Inputs;
    /** What must be in place for the job to run. */
    dependsOn: pulumi.Resource[];
}

/** Has the `up` that sets or changes a schedule run its job once. */
export function declareBackupTrial({ name, opts }: ClusterContext, { job, runner, dependsOn }: Trial): void {
    // A custom platform may have given one of ours another parent.
    const handle = findHandle(opts.parent);
    if (!handle) return;
    const store = whenMade(originOf(handle), (origin) =>
        handle.data.apply(({ backup }) => ({ s3: backup?.s3, namePrefix: namePrefixOf(origin) })),
    );
    declareHosted(
        "BackupTrial",
        name,
        { job: pulumi.secret(job), runner: pulumi.secret(runner), store: pulumi.secret(store) },
        pulumi.mergeOptions(opts, { dependsOn, additionalSecretOutputs: ["job"] } as pulumi.CustomResourceOptions),
    );
}
