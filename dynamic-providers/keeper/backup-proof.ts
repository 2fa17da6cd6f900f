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
    let [wellAt, startedAt, fault]: [number, string | undefined, string | undefined] = [
        performance.now(),
        undefined,
        "",
    ];
    const faultNow = async (): Promise<string | undefined> => {
        const shown = (await find())?.backup;
        if (!shown || shown.fault) return shown?.fault ?? "it does not show itself in etcd";
        const { proof, since } = shown;
        if (!proof) return since === (startedAt ??= since) ? "" : "it has restarted in the middle of the snapshot";
        if ((await store.list(proof)).includes(proof)) return undefined;
        const sameStore = backup.s3
            ? ""
            : ". `backup.directory` must be the same shared folder here and where the keeper runs";
        return `it has saved a snapshot, but this run does not find ${store.locationOf(proof)}${sameStore}`;
    };
    const hasEnded = async (): Promise<boolean> => {
        run.signal.throwIfAborted();
        fault = await faultNow().catch(messageOf);
        if (fault === "") wellAt = performance.now();
        return fault === undefined || performance.now() - wellAt > graceMs;
    };
    await until(hasEnded, LONGEST_MS, POLL_MS);
    if ((fault as string | undefined) === undefined) return;
    throw new Diagnosis(
        "backup-job-failed",
        `The keeper ${name} does not back up: ${fault || "its first snapshot does not end"}. The cluster itself is not ` +
            `affected. See ${logLocation}, fix the cause, and run \`pulumi up\`.`,
    );
}
