// What a preview can tell of a restore that is about to run. The rest is checked in `up`, before any member stops.
import { parseName } from "../../backups/names";
import { peekAtSource } from "../../backups/source";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { checkSnapshot } from "../../etcd/database/restore";
import { destroySnapshotsIn, lastSnapshotStore } from "../../reconciler/act/last-snapshots";
import { noteOf, sourceOf, subjectOf, type RestoreRequest } from "../../reconciler/act/restore-request";
import { otherOrigin, refuseLockOut, refuseOtherOrigin } from "../../reconciler/act/snapshot-fitness";
import type { Arguments, SecretArguments } from "../../spec/arguments";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";

export interface RestoreSetting {
    asked: Arguments;
    quota: number;
    /** Undefined in the preview of a new cluster. */
    identity?: Identity;
    nodes: NodeSpec[];
    /** The state of the cluster that the restore would replace. */
    state: "new" | "serving" | "down";
}

/** Throws if the restore must not run. Returns what the user should know about it. */
export async function checkRestore(request: RestoreRequest, setting: RestoreSetting): Promise<string[]> {
    const { from, to, unreadable, fromAnotherCluster } = request;
    const { asked, identity, state } = setting;
    if (state === "new") await refuseLeftOverRequest(asked);
    try {
        if (unreadable) throw new Error(unreadable);
        const isPlain = await peekAtSource(await sourceOf(request, asked.backup, setting.quota));
        const facts = isPlain ? await checkSnapshot(from, asked.version) : undefined;
        if (facts && identity) refuseLockOut(facts, identity, asked.auth);
        const origin = identity && state !== "new" ? otherOrigin(from, facts, identity, setting.nodes) : undefined;
        if (state === "serving" && !fromAnotherCluster) refuseOtherOrigin(origin);
        return [
            ...(to ? [`${subjectOf(request)}, which is ${to}. The changes up to it are replayed on ${from}.`] : []),
            ...(request.at === "latest" && state === "serving"
                ? [
                      "The cluster still takes writes, so the run may find a later revision. To get this one, pass it as `restore.at`.",
                  ]
                : []),
            ...(facts && !to ? [`${from} ends at revision ${facts.revision}.`] : []),
            ...(origin ? [`${from} ${origin}.`] : []),
        ];
    } catch (error) {
        const via = to ? `builds on ${from}, which ` : "";
        throw new Diagnosis(
            "unusable-source",
            `${subjectOf(request)}, which ${via}${messageOf(error)}. Nothing was changed. Fix that, or correct \`restore\`, and run \`pulumi up\`.`,
        );
    }
}

/** A request that was left in the program through a destroy would fill the next cluster with data from long before it. */
async function refuseLeftOverRequest(data: SecretArguments): Promise<void> {
    const { restore, backup } = data;
    if (restore?.from === undefined) return;
    // A bucket that this run is about to make cannot be listed, and has nothing in it.
    const lists = [lastSnapshotStore(), ...(backup ? [backup] : [])].map((store) =>
        destroySnapshotsIn(store, data).catch(() => []),
    );
    const [last] = (await Promise.all(lists)).flat().sort((a, b) => b.takenAt - a.takenAt);
    // A name of format 1 has no note, so any `id` counts as new.
    const wasInProgram = last && (last.stack ? last.note === noteOf(restore) : restore.id === undefined);
    // Only a name tells a snapshot's age: a checkout or a download gives any file today's date.
    if (!last || !wasInProgram || (parseName(restore.from)?.takenAt ?? 0) >= last.takenAt) return;
    throw new Diagnosis(
        "leftover-restore",
        `\`restore.from\` is ${restore.from}, as it was when this stack's last cluster was destroyed. That cluster left a newer ` +
            `snapshot, ${last.location}. Set \`restore.from\` to that one, remove \`restore\` to start empty, or set \`restore.id\` to a new value to restore the older data.`,
    );
}
