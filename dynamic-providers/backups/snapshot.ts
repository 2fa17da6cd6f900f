import { Archive } from "../../backups/archive";
import { digitsOf, parseName } from "../../backups/names";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { Final } from "../../reconciler/survey";
import type { SecretArguments } from "../../spec/arguments";
import type { Json } from "../../spec/node-spec";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { changed, known, UNKNOWN } from "../../spec/unknown";
import { lendRoute, requireRoute, type OfCluster } from "../access/lent-route";
import { onVoter, type ClusterRoute } from "../cluster/route";
import type { Hooks } from "../host/hooks";

export interface SnapshotInputs extends OfCluster {
    /** Identifies the cluster even in a preview, where `cluster` may be unknown. */
    pkiId: string;
    clusterId: string;
    data: SecretArguments;
    triggers: Json[];
}

export interface SnapshotState {
    triggers: Json[];
    location: string;
}

/** It has no `delete`: the file outlives the resource. */
export const snapshot: Hooks<SnapshotInputs, SnapshotState> = {
    check(_olds, news, run) {
        const token = known<ClusterRoute | undefined>(news.cluster)?.identity.token ?? UNKNOWN;
        return { ...lendRoute(news, run), token };
    },

    diff(_id, olds, news) {
        // A refresh passes the stored inputs, and those of an earlier release have `cluster` in place of `token`.
        const token = known(news.token) ?? known(news.cluster)?.identity.token ?? news.pkiId;
        const isOfAnotherCluster = parseName(olds.location)?.tokenDigits !== digitsOf(token);
        const replaces = [...changed(olds, news, ["triggers"]), ...(isOfAnotherCluster ? ["cluster"] : [])];
        return { changes: replaces.length > 0, replaces };
    },

    async create({ token, clusterId, data: { backup, slug, stack }, triggers }, run) {
        if (!backup)
            throw new Error(
                "`cluster` has no `backup`, which says where a Snapshot goes. Set `backup` on the Cluster.",
            );
        const cluster = requireRoute(run, { token }, "take a snapshot");
        const archive = new Archive(backup, { slug, stack, token: cluster.identity.token, clusterId });
        const warn = run.warner();
        const location = await onVoter(run, cluster, parseTimeouts(cluster.timeouts).change, (voter) =>
            archive
                .save("manual", voter.snapshot(), { warn })
                .catch((error: unknown) => Promise.reject(new Final(messageOf(error)))),
        ).catch((error: unknown) => {
            throw new Diagnosis(
                "snapshot-not-taken",
                `The snapshot failed: ${messageOf(error)}. Fix that, and run \`pulumi up\`.`,
            );
        });
        return { id: location.split("/").at(-1) ?? "", state: { triggers, location } };
    },
};
