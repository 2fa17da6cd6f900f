// Waits until the keeper that was installed shows itself in etcd. So a run that ends well has a keeper that works.
import { messageOf } from "../../base/errors";
import { until } from "../../base/until";
import type { Presence } from "../../reconciler/stored/keeper-records";
import type { Backup } from "../../spec/parts/backup";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { changed, known } from "../../spec/unknown";
import { onVoter, type ClusterRoute } from "../cluster/route";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { SKIP_BACKUP } from "../words/overrides";

export interface GateInputs {
    cluster: ClusterRoute;
    name: string;
    revision: string;
    /** Of the install. */
    stamp: string;
    logLocation: string;
    /** The entry of the cluster's `timeouts` that limits the wait. */
    timeout: "start" | "place";
    /** Set if the keeper backs up. */
    backup?: Backup;
}

export interface GateState extends Omit<GateInputs, "cluster" | "backup"> {
    /** The keeper's first snapshot was not waited for. */
    lacksProof?: true;
}

const POLL_MS = 200;

export const keeperGate: Hooks<GateInputs, GateState> = {
    async diff(_id, olds, news, run) {
        const changes =
            changed(olds, news, ["revision", "stamp", "logLocation"]).length > 0 || olds.lacksProof === true;
        const cluster = known<ClusterRoute>(news.cluster);
        if (!changes && cluster && !run.cannotSee(cluster.credentials)) await warnIfAbsent(olds, cluster, run);
        return { changes };
    },
    create: async (inputs, run) => ({ id: inputs.name, state: await pass(inputs, run) }),
    update: (_id, _olds, news, run) => pass(news, run),
};

/** This only warns, since the keeper's machine may be in maintenance, and the cluster does not need it. */
async function warnIfAbsent(
    { name, revision, logLocation }: GateState,
    cluster: ClusterRoute,
    run: Run,
): Promise<void> {
    const reading = onVoter(run, cluster, 0, (_voter, _copies, records) => records.read({ serializable: false }));
    const { keepers } = (await reading.catch(() => undefined)) ?? {};
    if (keepers?.every((keeper) => keeper.revision !== revision)) {
        const cure = "If one of its resources was deleted, run `pulumi up --refresh`.";
        run.log("warning", `The keeper ${name} does not show itself in etcd. See ${logLocation}. ${cure}`);
    }
}

async function pass({ cluster, backup, ...state }: GateInputs, run: Run): Promise<GateState> {
    const { name, revision, logLocation, timeout } = state;
    const limitMs = parseTimeouts(cluster.timeouts)[timeout];
    const deadline = performance.now() + limitMs;
    const awaitKeeper = onVoter(run, cluster, limitMs, async (_voter, _copies, records) => {
        let keeper: Presence | undefined;
        const hasShown = async (): Promise<boolean> => {
            run.signal.throwIfAborted();
            keeper = (await records.read({ serializable: false })).keepers?.find((each) => each.revision === revision);
            return keeper !== undefined;
        };
        await until(hasShown, Math.max(POLL_MS, deadline - performance.now()), POLL_MS);
        if (!keeper) throw new Error(`it has not reached etcd in ${limitMs / 1000} s (\`timeouts.${timeout}\`)`);
        return keeper;
    });
    const { faults } = await awaitKeeper.catch((error: unknown) => {
        run.signal.throwIfAborted();
        throw new Error(
            `The keeper ${name} does not work: ${messageOf(error)}. The cluster does not need it to serve. See ${logLocation}, fix the cause, and run \`pulumi up\`.`,
        );
    });
    for (const fault of faults) run.log("warning", `The keeper ${name} runs, but ${fault}. See ${logLocation}.`);
    if (!backup) return state;
    // A recovery must be able to finish while the store is down.
    if (run.skipBackup) {
        run.log(
            "warning",
            `The keeper's backups were not tried, since ${SKIP_BACKUP} is set. The next \`pulumi up\` tries them.`,
        );
        return { ...state, lacksProof: true };
    }
    const graceMs = parseTimeouts(cluster.timeouts).start;
    const { awaitProof } = await import("./backup-proof.js");
    const find = (): Promise<Presence | undefined> =>
        onVoter(run, cluster, 0, async (_voter, _copies, records) => {
            const { keepers = [] } = await records.read({ serializable: false });
            const sinceOf = (keeper: Presence): string => keeper.backup?.since ?? "";
            // A killed keeper's key stays until its lease expires, so take the newest.
            return keepers
                .filter((each) => each.revision === revision)
                .sort((a, b) => sinceOf(b).localeCompare(sinceOf(a)))[0];
        });
    await awaitProof({ backup, name, logLocation, graceMs, find }, run);
    return state;
}
