// Tells the members of deleted credentials, one delete at a time.
import { Diagnosis } from "../../base/diagnosis";
import { until } from "../../base/until";
import { revocationsOf } from "../../planner/facts/revocations";
import { reconcile } from "../../reconciler/reconcile";
import type { NodeSpec } from "../../spec/node-spec";
import { BLANK_ARGUMENTS } from "../../spec/spec";
import type { Revocation } from "../../spec/status";
import { currentRoute, type ClusterRoute } from "../cluster/route";
import type { Run } from "../host/run";
import { requireDone } from "../words/outcome";
import { change } from "./change";

const PROXY_LEAVES_MS = 15_000;
const POLL_MS = 250;

/** Returns once the members refuse the deleted credential, and its connections are closed or are sure to be. */
export function revoke(route: ClusterRoute, entries: Revocation[], run: Run): Promise<void> {
    const memory = run.cluster(route.identity);
    memory.learnRevocations(entries);
    return inTurn(run, route, async () => {
        if (entries.every(({ id }) => memory.appliedRevocations.has(id))) return;
        const needsRestartNow = memory.revocationsResource !== "replaced" && entries.some(({ unused }) => !unused);
        await tellMembers(route, needsRestartNow ? "cut-off" : "revoke", run);
    });
}

export function closeConnections(route: ClusterRoute, run: Run): Promise<void> {
    return inTurn(run, route, () => tellMembers(route, "cut-off", run));
}

/**
 * A run that leaves out a Proxy cannot restart its proxies, and they would go on accepting the certificate.
 * Call it only from a delete: until then, a Proxy may just not have had its turn.
 */
export async function requireAllProxies(route: ClusterRoute, commonName: string, run: Run): Promise<void> {
    const memory = run.cluster(route.identity);
    if (memory.route && memory.proxyRolls.size >= (memory.proxyCount ?? Infinity)) return;
    const action = `revoke the certificate "${commonName}"`;
    const rolled = [...memory.proxyRolls.values()].flatMap(({ ids }) => (memory.route ? ids : []));
    let leftOut: NodeSpec[] = [];
    const hasAll = async (): Promise<boolean> => {
        const { proxies = [] } = await change(run, route, action, (_access, _copies, records) =>
            records.read({ serializable: false }),
        );
        leftOut = proxies.filter(({ id }) => !rolled.includes(id));
        return leftOut.length === 0;
    };
    // Without a count, a Proxy that this run is deleting looks like one that it leaves out, until its record is gone.
    const mayBeLeaving = memory.route && memory.proxyCount === undefined;
    if (await until(hasAll, mayBeLeaving ? PROXY_LEAVES_MS : 0, POLL_MS)) return;
    throw new Diagnosis(
        "cluster-left-out",
        `Cannot ${action} in a run that leaves out its Cluster or a Proxy, since the proxies ` +
            `${leftOut.map(({ name }) => name).join(", ")} must restart too. It still works. ` +
            "Run `pulumi up` with no `--target`.",
    );
}

function inTurn(run: Run, route: ClusterRoute, work: () => Promise<void>): Promise<void> {
    const memory = run.cluster(route.identity);
    const turn = memory.revocationQueue.then(work);
    memory.revocationQueue = turn.catch(() => undefined);
    return turn;
}

async function tellMembers(route: ClusterRoute, intent: "revoke" | "cut-off", run: Run): Promise<void> {
    const memory = run.cluster(route.identity);
    const { target, context } = currentRoute(run, route);
    // These intents start each member on its own ticket, and read no version or settings.
    const spec = { ...BLANK_ARGUMENTS, ...target, timeouts: route.timeouts, owner: "" };
    // `memory.revoked` is passed itself and not copied, so a delete that arrives meanwhile shares the restart.
    const { outcome } = await reconcile(spec, { revoked: memory.revoked }, { ...context, intent });
    requireDone(outcome);
    const { observed } = outcome.view;
    const taken = revocationsOf(observed.nodes);
    memory.learnRevocations(taken);
    if (intent === "cut-off") {
        for (const { roll } of memory.proxyRolls.values()) await roll();
        const adopted = observed.nodes
            .filter((node) => node.adopted && node.health === "ready")
            .map(({ name }) => name);
        if (adopted.length > 0 && taken.length > 0)
            run.log(
                "warning",
                `The adopted members ${adopted.join(", ")} accept deleted certificates, and keep open connections, until they are retired.`,
            );
    }
    // After `revoke` alone, a credential still needs a restart, unless the old Revocations' delete will bring one.
    const isSettled = intent === "cut-off" || memory.revocationsResource === "replaced";
    for (const { id, unused } of taken) if (isSettled || unused) memory.appliedRevocations.add(id);
}
