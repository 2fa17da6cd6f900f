// Waits for a keeper's first snapshot, and looks for it in the store. Otherwise backups that cannot work would be found
// out on the day that one is needed.
import { openStore } from "../../backups/open-store";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { until } from "../../base/until";
import type { Presence } from "../../reconciler/stored/keeper-records";
import type { Backup } from "../../spec/parts/backup";
import type { Run } from "../host/run";

const POLL_MS = 500;
const LONGEST_MS = 6 * 3600_000;

interface Progress {
    state: "saving" | "saved" | "failing";
    reason?: string;
}

const SAVING: Progress = { state: "saving" };
const failing = (reason: string): Progress => ({ state: "failing", reason });

export interface ProofSetting {
    backup: Backup;
    /** Names the keeper, and says where its log is. */
    name: string;
    logLocation: string;
    /** For how long the keeper may fail, as while a new role takes effect. */
    graceMs: number;
    find: () => Promise<Presence | undefined>;
}

export async function awaitProof({ backup, name, logLocation, graceMs, find }: ProofSetting, run: Run): Promise<void> {
    run.log("status", "waiting for the keeper's first snapshot");
    const store = await openStore(backup);
    let startedAt: string | undefined;
    const look = async (): Promise<Progress> => {
        const shown = (await find())?.backup;
        if (!shown || shown.fault) return failing(shown?.fault ?? "it does not show itself in etcd");
        const { proof, since } = shown;
        if (!proof)
            return since === (startedAt ??= since) ? SAVING : failing("it has restarted in the middle of the snapshot");
        if ((await store.list(proof)).includes(proof)) return { state: "saved" };
        const sameStore = backup.s3
            ? ""
            : ". `backup.directory` must be the same shared folder here and where the keeper runs";
        return failing(`it has saved a snapshot, but this run does not find ${store.locationOf(proof)}${sameStore}`);
    };
    let [progress, lastSavingAt] = [SAVING, performance.now()];
    const hasEnded = async (): Promise<boolean> => {
        run.signal.throwIfAborted();
        progress = await look().catch((error: unknown) => failing(messageOf(error)));
        if (progress.state === "saving") lastSavingAt = performance.now();
        return progress.state === "saved" || performance.now() - lastSavingAt > graceMs;
    };
    await until(hasEnded, LONGEST_MS, POLL_MS);
    if (progress.state === "saved") return;
    throw new Diagnosis(
        "backup-job-failed",
        `The keeper ${name} does not back up: ${progress.reason ?? "its first snapshot does not end"}. The cluster itself is not ` +
            `affected. See ${logLocation}, fix the cause, and run \`pulumi up\`.`,
    );
}
