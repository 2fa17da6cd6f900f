// The one way in which any front end changes a cluster.
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../base/errors";
import { epochOf } from "../planner/facts/epoch";
import { lineageOf } from "../planner/facts/lineage";
import { revocationsOf } from "../planner/facts/revocations";
import type { Intent } from "../planner/desired";
import { viewOf } from "../planner/view";
import type { NodeSpec } from "../spec/node-spec";
import { authoritiesOf, type Spec } from "../spec/spec";
import type { Status } from "../spec/status";
import { openStore } from "../backups/open-store";
import { counted } from "../base/shown";
import { isMember } from "../planner/facts/guard";
import { judgeRestore } from "./act/restore-request";
import { speaker, type Context } from "./context";
import type { Outcome } from "./outcome";
import { Progress } from "./report/progress";
import { crowdingOf, locationsOf, spreadText } from "./report/spread";
import { desiredOf, type Job } from "./run/job";
import { LiveWorld } from "./run/live-world";
import { runLoop } from "./run/loop";
import { membersOf, withFleet, type Survey } from "./survey";
import { pruneLastSnapshots } from "./act/last-snapshots";

export interface Result {
    /** The status to keep for the next run. Unless the outcome is `done`, it is the one that was passed in. */
    status: Status;
    outcome: Outcome;
    /** Every node that the run has heard of. */
    nodes: NodeSpec[];
}

/** Takes steps until the cluster is as `intent` and `spec` ask, or the run must stop. It throws if it is aborted. */
export async function reconcile(
    spec: Spec,
    status: Status,
    context: Context & { intent: Exclude<Intent, "proxies"> },
): Promise<Result> {
    const isConverging = context.intent === "converge";
    const unusableStore = isConverging ? await faultOfNewStore(spec, status) : undefined;
    const verdict = isConverging ? await judgeRestore(spec, status, context) : {};
    const desired = desiredOf({ ...spec, authorities: authoritiesOf(spec.identity) }, status, context, verdict.request);
    if (unusableStore !== undefined) {
        const failure = { kind: "failed", code: "unusable-store", evidence: unusableStore } as const;
        return { status, outcome: { ...failure, view: viewOf({ nodes: [] }, desired), logs: {} }, nodes: [] };
    }

    const job = { spec, status, context, desired, restore: verdict.request };
    return withFleet(spec, status, context, async (fleet) => {
        const world = new LiveWorld(fleet, job);
        try {
            const progress = new Progress(speaker(context, "status"));
            const outcome = await runLoop(world, desired, { timeouts: world.timeouts, ...context, progress });
            const nodes = fleet.links.map((link) => link.spec);
            if (outcome.kind !== "done") return { status, outcome, nodes };
            await world.finish();
            const found = { observed: outcome.view.observed, clusterId: world.clusterId, nodes };
            return { status: isConverging ? await conclude(job, found, verdict.spent) : status, outcome, nodes };
        } finally {
            await world.close();
        }
    });
}

/** A new `backup` is tried now, and not on the day that it is needed. A preview cannot try it: the bucket may be new too. */
async function faultOfNewStore(spec: Spec, { applied }: Status): Promise<string | undefined> {
    if (!spec.backup || isDeepStrictEqual(spec.backup, applied?.backup)) return undefined;
    return openStore(spec.backup)
        .then((store) => store.check())
        .then(
            () => undefined,
            (error: unknown) => `\`backup\` cannot be used: ${messageOf(error)}. No member was changed`,
        );
}

async function conclude({ spec, status, context, desired }: Job, found: Survey, spentKey?: string): Promise<Status> {
    const { version, backup, restore, recover } = spec;
    const [say, tell] = [speaker(context, "status"), speaker(context, "info")];
    const members = membersOf(found);
    say(`${counted(members?.length ?? 0, "voter")}, serving`);
    const locations = locationsOf(members ?? [], found, status.locations);
    // The preview could not know where the platform would put new members.
    if (!isDeepStrictEqual(members, status.members) && spec.nodes.some(({ location }) => !location)) {
        const spread = spreadText(locations);
        if (spread) tell(spread);
        crowdingOf(locations, spec.nodes[0]?.driver).forEach(speaker(context, "warning"));
    }
    // The cluster is as it should be, so a failure here must not lose its new status.
    await pruneLastSnapshots(spec, tell).catch((error: unknown) => {
        speaker(context, "warning")(`Could not delete an old snapshot: ${messageOf(error)}. The next run tries again.`);
    });

    const { nodes, quorum, signerFault } = found.observed;
    if (signerFault) speaker(context, "warning")(`No certificate can be renewed now: ${signerFault}.`);
    const lineage = lineageOf(nodes, desired.lineage, desired.nodes);
    const spent = [...(status.spent ?? []), ...(spentKey ? [spentKey] : [])];
    // An unspent `recover` would run at the next lost quorum, which nobody has asked for.
    const isIdle = recover !== undefined && ![...lineage, ...spent].includes(recover);
    if (isIdle) tell("The cluster has a quorum, so `recover` has done nothing, and never will.");
    const since = backup?.everyMinutes === status.applied?.backup?.everyMinutes ? status.scheduledSince : undefined;
    return {
        clusterId: found.clusterId,
        members,
        locations,
        lineage,
        epoch: epochOf(found.observed, status.epoch),
        spent: isIdle ? [...spent, recover] : spent,
        hasAdopted: nodes.some(({ id, adopted }) => adopted && isMember({ quorum }, id)),
        isAuthOn: quorum?.auth ?? status.isAuthOn,
        revoked: revocationsOf(nodes, { revoked: status.revoked }),
        scheduledSince: backup?.everyMinutes && (since ?? Date.now()),
        nodes: spec.nodes,
        applied: { version, backup, restore },
    };
}
