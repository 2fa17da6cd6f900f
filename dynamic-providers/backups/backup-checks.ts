// What Membership asks of the backups, outside the reconciler's steps.
import { Archive } from "../../backups/archive";
import { messageOf } from "../../base/errors";
import type { MembershipInputs, MembershipState } from "../cluster/membership-state";

function archiveOf({ data, identity, clusterId = "" }: MembershipState): Archive | undefined {
    return data.backup && new Archive(data.backup, { ...data, token: identity.token, clusterId });
}

/** When `backup` is first given, and not on the day that it is needed. A preview cannot ask: the bucket may be new too. */
export async function requireStore(news: MembershipInputs): Promise<void> {
    await archiveOf(news)
        ?.list("manual")
        .catch((error: unknown) => {
            throw new Error(
                `\`backup\` cannot be used: ${messageOf(error)}. No member was changed. Correct it, and run \`pulumi up\`.`,
            );
        });
}

export async function overdueNotice(state: MembershipState): Promise<string | undefined> {
    const { scheduledSince, data } = state;
    const minutes = data.backup?.everyMinutes;
    if (minutes === undefined || scheduledSince === undefined) return undefined;
    try {
        const all = (await archiveOf(state)?.list("scheduled")) ?? [];
        // Once this cluster's jobs name its id, a snapshot without one is from a machine that was given up.
        const newest = all.find(({ clusterId }) => clusterId !== undefined || data.stack === undefined);
        if (Date.now() - Math.max(newest?.takenAt ?? 0, scheduledSince) <= 2 * minutes * 60_000) return undefined;
        const found = newest ? `the newest is from ${new Date(newest.takenAt).toISOString()}` : "there is none";
        return `A scheduled snapshot is overdue: one is due every ${minutes} min, and ${found}. Read the log of the CronJob, or of the leader's backup unit.`;
    } catch (error) {
        return `The scheduled snapshots cannot be listed: ${messageOf(error)}.`;
    }
}
