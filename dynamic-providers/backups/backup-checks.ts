// What a preview can tell of the backups: whether their store can be used, and whether the scheduled ones keep coming.
import { Archive } from "../../backups/archive";
import { lagOf } from "../../backups/listing";
import { firstBadRecipient } from "../../backups/encryption";
import { openStore } from "../../backups/open-store";
import { withCode } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import type { Backup } from "../../spec/parts/backup";
import { RECIPIENT_CURE } from "../../spec/parts/recipients";
import type { MembershipState } from "../cluster/membership-state";

/** The schema cannot check a recipient's checksum, since the library for that is loaded later. */
export async function requireRecipients(backup: Backup | undefined): Promise<void> {
    for (const name of ["encryptTo", "kitTo"] as const) {
        const bad = backup?.[name] ? await firstBadRecipient(backup[name]) : -1;
        if (bad >= 0)
            throw new Error(`Recipient ${bad + 1} of \`backup.${name}\` is cut short or mistyped. ${RECIPIENT_CURE}`);
    }
}

/** A warning and not an error, since a preview cannot tell a wrong bucket from one that the same run will create. */
export async function storeNotice(backup: Backup | undefined): Promise<string | undefined> {
    if (!backup) return undefined;
    try {
        await (await openStore(backup)).check();
        return undefined;
    } catch (error) {
        return withCode(
            "unusable-store",
            `\`backup\` cannot be used: ${messageOf(error)}. Unless this run creates the store or its keys first, ` +
                "every step that takes a snapshot will fail. Correct `backup`, or create the store.",
        );
    }
}

export async function overdueNotice(state: MembershipState): Promise<string | undefined> {
    const { scheduledSince, data, identity, clusterId = "" } = state;
    const minutes = data.backup?.everyMinutes;
    if (!data.backup || minutes === undefined || scheduledSince === undefined) return undefined;
    try {
        const all = await new Archive(data.backup, { ...data, token: identity.token, clusterId }).list("scheduled");
        const { newest, isOverdue } = lagOf(
            all,
            { ...data, clusterId },
            { everyMinutes: minutes, since: scheduledSince },
        );
        if (!isOverdue) return undefined;
        const found = newest ? `the newest is from ${new Date(newest.takenAt).toISOString()}` : "there is none";
        return withCode(
            "backup-overdue",
            `A scheduled snapshot is overdue: one is due every ${minutes} min, and ${found}. Read the log of ${data.isBackupByKeeper ? "the keeper" : "the CronJob, or of the leader's backup unit"}, and fix what it reports.`,
        );
    } catch {
        // `storeNotice` reports a store that cannot be listed.
        return undefined;
    }
}
