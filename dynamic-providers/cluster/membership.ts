import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import { locationsOf, survivalOf } from "../../reconciler/report/spread";
import { membersOf } from "../../reconciler/survey";
import type { NodeSpec } from "../../spec/node-spec";
import { clusterIdsOf } from "../../spec/parts/adoption";
import { changed, known, UNKNOWN } from "../../spec/unknown";
import { lacksAny } from "../access/presumed-revocations";
import { overdueNotice } from "../backups/backup-checks";
import { Unfinished, type Hooks } from "../host/hooks";
import { explain } from "../words/cures";
import { requireDone } from "../words/outcome";
import { keepIdentity } from "../identity/kept";
import { refuseForbiddenNames, refuseOwnSerialNumber } from "../identity/checks";
import { refuseSkippedPhase } from "../identity/rotation";
import { leftovers } from "../reclaim/handover";
import { driftOf } from "./report/drift";
import { nodesOf, routeOf, specOf, type MembershipInputs, type MembershipState } from "./membership-state";
import { previewRun } from "./preview";
import { RELEASE_KEYS } from "./release";
import { unknownReplaceWarnings } from "./node-name";
import {
    bringAbout,
    isProvenUnused,
    surveyCluster,
    shareWithRun,
    reconcileFor,
    requireAllEnded,
} from "./membership-run";

const KEYS = [...RELEASE_KEYS, "slots", "identity", "pkiId", "credentials", "data", "ownUrn", "forceDelete"] as const;

export const membership: Hooks<MembershipInputs, MembershipState> = {
    async check(olds, { runId, proxyCount, isPreview, ...given }, run) {
        run.isPreview = isPreview === true;
        if (olds.pkiId && given.pkiId === UNKNOWN) {
            throw new Diagnosis(
                "pki-replaced",
                "The cluster's Pki cannot be replaced: its members would accept no new certificate. " +
                    "Run again without `--replace` on it. For a new CA, use `certificates.authorities`.",
            );
        }
        if (olds.pkiId && olds.pkiId !== given.pkiId)
            run.log("warning", "Pki was replaced. The cluster keeps the CAs that it had.", olds.ownUrn);
        const news = keepIdentity(olds, given);
        const nodes = news.slots === UNKNOWN ? [] : news.slots.flatMap(({ node }) => known(node) ?? []);
        refuseTwins(nodes);
        const [wanted, options] = [known(news.identity), known(news.options)];
        // Check only after such a change, or an expired CA would block the rotation that replaces it.
        const hasNewNames =
            !isDeepStrictEqual(olds.options?.leaves, options?.leaves) || changed(olds, news, ["slots"]).length > 0;
        const hasNewSigner = olds.options?.authorities[0] !== options?.authorities[0];
        if (wanted && options && (hasNewNames || hasNewSigner))
            await refuseForbiddenNames(wanted, nodes, options.leaves);

        const identity = olds.identity ?? known(news.identity);
        if (identity) {
            refuseOwnSerialNumber(wanted ?? identity, options?.revoke);
            run.cluster(identity).programHasRun = true;
            run.cluster(identity).proxyCount = known(proxyCount);
            run.cluster(identity).learnCredentials(olds.credentials, known(news.credentials));
            if (runId) run.cluster(identity).runId = runId;
        }
        const earlier = [
            ...(olds.slots ?? []).map(({ node }) => node),
            ...(identity ? run.cluster(identity).earlierNodes.values() : []),
        ];
        const handover = known(news.reclaim);
        const names = [...earlier, ...nodes, ...(handover?.kit.spec.nodes ?? []), ...(handover?.nodes ?? [])].map(
            ({ name }) => name,
        );
        for (const line of unknownReplaceWarnings(known(news.replace) ?? [], names))
            run.log("warning", line, known(news.ownUrn));
        run.learnForceDelete(known(news.forceDelete));
        const left = handover && leftovers(handover, identity);
        if (left) run.log("warning", left, known(news.ownUrn));
        // No diff comes before a create.
        if (!olds.slots) await previewRun("new", undefined, news, run);
        return news;
    },

    async diff(id, olds, news, run) {
        // In a refresh, `olds` is what `read` has just returned, and a change is what Pulumi reports as drift.
        if (!run.cluster(olds.identity).programHasRun) return { changes: olds.drift !== undefined };
        run.cluster(olds.identity).membership = { id, state: olds };
        // Pki is updated at the start of a run, even one that then fails. Clients hold the CAs of the last finished run.
        const authorities = known(news.options)?.authorities;
        if (olds.clusterId && authorities) refuseSkippedPhase(olds.identity, authorities);
        const adopt = known(news.data)?.adopt;
        if (adopt && olds.clusterId && !clusterIdsOf(adopt).includes(olds.clusterId) && !olds.lineage?.length) {
            throw new Diagnosis(
                "already-another-cluster",
                `\`adopt.clusterId\` is ${adopt.clusterId}, but this Cluster already manages the cluster ${olds.clusterId}. ` +
                    "Correct the id or take `adopt` out. To adopt that other cluster, declare a new Cluster.",
            );
        }
        const overdue = await overdueNotice(olds);
        if (overdue) run.log("warning", overdue, olds.ownUrn);
        if (run.cannotSee(olds.credentials)) return { changes: changed(olds, news, KEYS).length > 0 };
        const { hasWork, found } = await previewRun(id, olds, news, run);
        const presumed = found && (await shareWithRun(run, olds, found, known(news.declared)));
        const hasDeletions = lacksAny(olds, [...run.cluster(olds.identity).revoked, ...(presumed ?? [])]);
        const members = found && membersOf(found);
        // Pods change hosts all the time. That is no change to the stack, unless the cluster now survives more or less.
        const survives = members && survivalOf(locationsOf(members, found, olds.locations));
        const outputsAreStale =
            !olds.clusterId ||
            !olds.locations ||
            !isDeepStrictEqual(members, olds.members) ||
            survives !== survivalOf(olds.locations);
        const lacksSpec = found?.stored?.spec?.hasEnded !== true;
        const hasOldNews = (olds.drift ?? olds.lateFailure) !== undefined;
        return {
            changes:
                hasWork ||
                lacksSpec ||
                hasDeletions ||
                outputsAreStale ||
                hasOldNews ||
                changed(olds, news, KEYS).length > 0,
        };
    },

    async create(inputs, run) {
        const id = randomUUID();
        try {
            return { id, state: await bringAbout(id, undefined, inputs, run) };
        } catch (error) {
            // Under `--replace`, a half-made Membership in the state would let the old one's delete end the cluster.
            // A survey that fails proves nothing, and must not hide the error that matters.
            const isUnused = !inputs.reclaim && (await isProvenUnused(run, id, inputs).catch(() => false));
            throw isUnused ? new Unfinished(explain(error), id, inputs) : error;
        }
    },

    // A failed update stores nothing: the old state still lists the old nodes, and etcd's record lists the new.
    update: bringAbout,

    async read(id, state, run) {
        // This comes before any await: in a refresh, the `diff` of each User and Role waits for it.
        run.cluster(state.identity).lendRoute(routeOf(state));
        const found = await surveyCluster(run, { ...specOf(id, state), nodes: [] }, state);
        const drift = driftOf(state, found.observed);
        for (const line of drift) run.log("warning", `${line}. Run \`pulumi up\`.`, state.ownUrn);
        // Membership is never dropped from the state, for the next `up` would then found a second cluster.
        const members = (state.clusterId ? membersOf(found) : undefined) ?? state.members;
        return { ...state, members, drift: drift.length > 0 ? drift : undefined };
    },

    async delete(id, state, run) {
        const memory = run.cluster(state.identity);
        if ((memory.owner ?? id) !== id) return;
        run.learnForceDelete(state.forceDelete);
        await memory.whileEnding(async () => {
            const result = await reconcileFor(run, "destroy", id, state, state);
            // On any other platform, Pulumi would go on to delete the pods, the machines or the endpoint.
            if (result.outcome.code === "reclaimed" && nodesOf(state).every(({ driver }) => driver === "local")) return;
            requireDone(result.outcome);
            if (result.outcome.code !== "superseded") requireAllEnded(run, result);
        });
    },
};

function refuseTwins(nodes: NodeSpec[]): void {
    for (const key of ["id", "name", "peerUrl", "clientUrl"] as const) {
        for (const node of nodes) {
            const first = nodes.find((other) => other[key] === node[key]);
            if (!first || first === node) continue;
            throw new Error(
                `The nodes ${first.name} at ${first.peerUrl} and ${node.name} at ${node.peerUrl} have the same ${key}. ` +
                    `Change \`platform\` so that each node has its own.`,
            );
        }
    }
}
