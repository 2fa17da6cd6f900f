// Runs a schedule's job once, where it will run, and looks for its snapshot. Otherwise a job that cannot work would be
// found out on the day that a snapshot is needed.
import { parseName } from "../../backups/names";
import { openStore } from "../../backups/open-store";
import { Diagnosis } from "../../base/diagnosis";
import type { KubernetesCredentials } from "../../drivers/kubernetes/client/connect";
import type { Json } from "../../spec/node-spec";
import type { S3Location } from "../../spec/parts/backup";
import { changed } from "../../spec/unknown";
import { Unfinished, type Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { explain } from "../words/cures";
import { SKIP_BACKUP } from "../words/overrides";
import type { TimerMachine } from "./timer-machine";

export interface TrialInputs {
    /** Everything that affects the job. The trial is repeated when this changes, but not when the members change. */
    job: Json;
    runner:
        | { machines: TimerMachine[] }
        | { cronJob: Record<"namespace" | "name", string>; credentials: KubernetesCredentials };
    store: { s3: S3Location; namePrefix: string };
}

export interface TrialState {
    /** Unset unless the last trial succeeded. */
    job?: Json;
}

interface Trial {
    place: string;
    succeeded: boolean;
    output: string;
}

const PRINTED = " It printed:";

export const backupTrial: Hooks<TrialInputs, TrialState> = {
    diff: (_id, olds, news) => ({ changes: changed(olds, news, ["job"]).length > 0 }),

    create: async (inputs, run) => ({ id: "trial", state: await tryJob(inputs, run) }),

    // A failure clears the earlier success, so that reverting to the earlier job is tried again too.
    update: (id, _olds, news, run) =>
        tryJob(news, run).catch((error: unknown) => {
            // For an unfinished update, the engine shows and stores only the first line. So we log the rest.
            const [summary = "", ...output] = explain(error).split("\n");
            if (output.length > 0) run.log("warning", `The job of \`backup.every\` printed:\n${output.join("\n")}`);
            throw new Unfinished(summary.replace(PRINTED, ""), id, {});
        }),
};

async function tryJob({ job, runner, store }: TrialInputs, run: Run): Promise<TrialState> {
    // A recovery must be able to finish while S3 is down.
    if (run.skipBackup) {
        run.log(
            "warning",
            `The job of \`backup.every\` was not tried, since ${SKIP_BACKUP} is set. The next \`pulumi up\` tries it.`,
        );
        return {};
    }
    const { failure, output } = await observe(runner, store, run).catch((error: unknown) => ({
        failure: `could not be tried: ${explain(error)}`,
        output: "",
    }));
    if (!failure) return { job };
    throw new Diagnosis(
        "backup-job-failed",
        `The job of \`backup.every\` ${failure}. The cluster itself is not affected. Fix that and run \`pulumi up\`, which ` +
            `tries the job again.${output && `${PRINTED}\n${output}`}`,
    );
}

async function observe(
    runner: TrialInputs["runner"],
    { s3, namePrefix }: TrialInputs["store"],
    run: Run,
): Promise<{ failure?: string; output: string }> {
    const store = await openStore({ s3 });
    const list = async (): Promise<string[]> =>
        (await store.list(namePrefix)).filter((name) => parseName(name)?.occasion === "scheduled");
    const before = await list();
    run.log("status", "trying the job of `backup.every`");
    const { place, succeeded, output } = await runOnce(runner, run);
    if (!succeeded) return { failure: `failed ${place}`, output };
    // A scheduled run may have written the same name in the same second, or pruned ours for a newer snapshot.
    if ((await list()).some((name) => !before.includes(name) || output.includes(name))) return { output };
    return {
        failure: `reported success ${place}, but there is no new snapshot at ${store.locationOf(namePrefix)}*`,
        output,
    };
}

async function runOnce(runner: TrialInputs["runner"], run: Run): Promise<Trial> {
    if ("machines" in runner) return (await import("./timer-trial.js")).tryTimer(runner.machines, run);
    const { connect } = await import("../../drivers/kubernetes/client/connect.js");
    const { runCronJobOnce } = await import("../../drivers/kubernetes/helpers/trial-pod.js");
    const api = await connect(runner.credentials, run.connections);
    const { pod, ...result } = await runCronJobOnce(api, runner.cronJob, run.signal);
    return { ...result, place: `in the pod ${pod}` };
}
