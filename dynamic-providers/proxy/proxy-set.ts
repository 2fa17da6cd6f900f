// The running proxies of one Proxy. It depends on Membership, so they start only once the cluster is healthy.
import { randomUUID } from "node:crypto";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import type { Credentials } from "../../drivers/driver";
import type { ProxySettings } from "../../etcd/config/proxy";
import type { LeafOptions } from "../../etcd/pki/pki";
import type { OnVoter } from "../../reconciler/proxies/instance";
import { reconcileProxies, surveyProxies, type ProxyContext } from "../../reconciler/proxies/proxy-world";
import { Records } from "../../reconciler/stored/records";
import type { NodeSpec } from "../../spec/node-spec";
import { AUTH_REFUSAL } from "../../spec/parts/proxy";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { changed, known } from "../../spec/unknown";
import { unknownReplaceWarnings } from "../cluster/node-name";
import { onVoter, type ClusterRoute } from "../cluster/route";
import { Unfinished, type Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { requireDone } from "../words/outcome";
import { proxyPlanText } from "../words/proxies";
import type { ProxySpec } from "../../reconciler/proxies/changes";

export interface ProxySetState {
    cluster: ClusterRoute;
    clusterId: string;
    endpoints: string[];
    version: string;
    leaves: LeafOptions;
    nodes: NodeSpec[];
    credentials?: Credentials;
    settings: ProxySettings;
    /** The program says `auth: false`, so this run turns it off if it is on. */
    isAuthOff: boolean;
    ownUrn: string;
    replace?: string[];
}

const KEYS = [
    "cluster",
    "clusterId",
    "endpoints",
    "version",
    "leaves",
    "nodes",
    "credentials",
    "settings",
    "isAuthOff",
    "ownUrn",
] as const;

const authIsOn = (): Diagnosis =>
    new Diagnosis("proxy-with-auth", `The cluster answers that auth is on. ${AUTH_REFUSAL}`);

export const proxySet: Hooks<ProxySetState, ProxySetState> = {
    async check(olds, news, run) {
        const nodes = [...(olds.nodes ?? []), ...(Array.isArray(news.nodes) ? news.nodes : [])];
        const names = nodes.flatMap((node) => known(node)?.name ?? []);
        for (const line of unknownReplaceWarnings(known(news.replace) ?? [], names))
            run.log("warning", line, known(news.ownUrn));
        // The program may leave `auth` as it is. A cluster that does not answer is for Membership to report.
        const cluster = news.isAuthOff === false ? known(news.cluster) : undefined;
        if (
            cluster &&
            !run.cannotSee(cluster.credentials) &&
            (await onVoter(run, cluster, 0, (voter) => voter.access.isEnabled()).catch(() => false))
        )
            throw authIsOn();
        return news;
    },

    async diff(_id, olds, news, run) {
        if (!run.cluster(olds.cluster.identity).programHasRun) return { changes: false };
        if (run.cannotSee(olds.cluster.credentials) || run.cannotSee(olds.credentials))
            return { changes: changed(olds, news, KEYS).length > 0 };
        const inputs = known(news) as ProxySetState | undefined;
        if (!inputs) {
            if (changed(olds, news, ["nodes", "credentials"]).length === 0) await showRepairs(olds, run);
            return { changes: true };
        }
        const context = contextOf(run, olds, inputs);
        const steps = proxyPlanText(await surveyProxies(specOf(run, inputs), context));
        showSteps("The steps, in order", steps, inputs, run);
        const changes =
            steps.length > 0 || changed(olds, inputs, KEYS).length > 0 || !(await areRecorded(inputs, context));
        if (!changes) settle(inputs, context, run);
        return { changes };
    },

    async create(inputs, run) {
        const id = randomUUID();
        const state = await bringAbout(id, undefined, inputs, run).catch((error: unknown) => {
            throw new Unfinished(messageOf(error), id, inputs);
        });
        return { id, state };
    },

    update: bringAbout,

    async delete(id, state, run) {
        // The proxies end with their nodes, and a Proxy can be deleted while its cluster is down.
        await record(id, state, [], (use) => onVoter(run, state.cluster, 0, use)).catch((error: unknown) => {
            run.log("warning", `The cluster still lists these proxies, which is harmless: ${messageOf(error)}.`);
        });
    },
};

function showSteps(heading: string, steps: string[], { ownUrn }: ProxySetState, run: Run): void {
    const lines = steps.map((step, index) => `\n  ${index + 1}. ${step}`);
    if (steps.length > 0) run.log("info", `${heading}:${lines.join("")}`, ownUrn);
}

/**
 * Shows the proxies' own repairs while the cluster's outputs are unknown. It skips proxies that do not serve, since
 * they may only be waiting for the cluster.
 */
async function showRepairs(olds: ProxySetState, run: Run): Promise<void> {
    const context: ProxyContext = {
        ...contextOf(run, olds, olds),
        onVoter: (use) => onVoter(run, olds.cluster, 0, use),
    };
    // A cluster that does not answer is for Membership to report.
    const view = await surveyProxies(specOf(run, olds), context).catch(() => undefined);
    const steps = view ? proxyPlanText({ ...view, nodes: view.nodes.filter(({ ready }) => ready) }) : [];
    showSteps("Besides what the cluster's update needs, the steps are", steps, olds, run);
}

async function bringAbout(
    id: string,
    olds: ProxySetState | undefined,
    news: ProxySetState,
    run: Run,
): Promise<ProxySetState> {
    const context = contextOf(run, olds, news);
    if (await context.onVoter((voter) => voter.access.isEnabled())) throw authIsOn();
    await record(id, news, [...news.nodes, ...context.earlier], context.onVoter);
    await roll(news, context, run);
    settle(news, context, run);
    await record(id, news, news.nodes, context.onVoter);
    run.log("status", `${news.nodes.length === 1 ? "1 proxy" : `${news.nodes.length} proxies`}, serving`, news.ownUrn);
    return news;
}

async function roll(inputs: ProxySetState, context: ProxyContext, run: Run): Promise<void> {
    requireDone(await reconcileProxies(specOf(run, inputs), context));
}

/** Notes that the proxies serve, and how to restart them if a certificate is deleted later in this run. */
function settle(inputs: ProxySetState, context: ProxyContext, run: Run): void {
    run.proxySets.set(inputs.ownUrn, { ...run.proxySets.get(inputs.ownUrn), isServing: true });
    run.cluster(inputs.cluster.identity).proxyRolls.set(inputs.ownUrn, {
        ids: inputs.nodes.map(({ id }) => id),
        roll: () => roll(inputs, { ...context, earlier: [] }, run),
    });
}

/** Lists the proxies in etcd, so that Membership, which cannot depend on this resource, knows whom to wait for. */
function record(id: string, { cluster, clusterId }: ProxySetState, nodes: NodeSpec[], ask: OnVoter): Promise<void> {
    return ask((voter) => new Records(voter, clusterId, cluster.identity).setProxies(id, nodes));
}

async function areRecorded({ cluster, clusterId, nodes }: ProxySetState, context: ProxyContext): Promise<boolean> {
    const { proxies = [] } = await context.onVoter((voter) =>
        new Records(voter, clusterId, cluster.identity).read({ serializable: false }),
    );
    return nodes.every(({ id }) => proxies.some((proxy) => proxy.id === id));
}

function specOf(run: Run, inputs: ProxySetState): ProxySpec {
    const { identity, timeouts } = inputs.cluster;
    return { ...inputs, identity, timeouts, revoked: run.cluster(identity).revoked };
}

function contextOf(
    run: Run,
    olds: ProxySetState | undefined,
    { cluster, credentials, ownUrn }: ProxySetState,
): ProxyContext {
    return {
        ...run.context({ ...olds?.credentials, ...credentials }, ownUrn),
        // `proxyCredentials` are for Membership, which has no login of its own for a proxy.
        proxyCredentials: undefined,
        earlier: olds?.nodes ?? [],
        onVoter: (use) => onVoter(run, cluster, parseTimeouts(cluster.timeouts).change, use),
    };
}
