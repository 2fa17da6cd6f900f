// Whether the scheduled snapshots keep coming.
import { Archive } from "../../backups/archive";
import { messageOf } from "../../base/errors";
import type { MembershipState } from "../cluster/membership-state";

export async function overdueNotice(state: MembershipState): Promise<string | undefined> {
    const { scheduledSince, data, identity, clusterId = "" } = state;
    const minutes = data.backup?.everyMinutes;
    if (!data.backup || minutes === undefined || scheduledSince === undefined) return undefined;
    try {
        const all = await new Archive(data.backup, { ...data, token: identity.token, clusterId }).list("scheduled");
        // Once this cluster's jobs put its id in the name, a snapshot without one is from a force-deleted machine.
        const newest = all.find((name) => name.clusterId !== undefined || data.stack === undefined);
        if (Date.now() - Math.max(newest?.takenAt ?? 0, scheduledSince) <= 2 * minutes * 60_000) return undefined;
        const found = newest ? `the newest is from ${new Date(newest.takenAt).toISOString()}` : "there is none";
        return `A scheduled snapshot is overdue: one is due every ${minutes} min, and ${found}. Read the log of the CronJob, or of the leader's backup unit.`;
    } catch (error) {
        return `The scheduled snapshots cannot be listed: ${messageOf(error)}.`;
    }
}
