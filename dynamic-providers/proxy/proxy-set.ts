// The running proxies of one Proxy. It depends on Membership, so they start only once the cluster is healthy.
import { randomUUID } from "node:crypto";
import type { Credentials, NodeSpec } from "../../drivers/driver";
import { messageOf } from "../../base/errors";
import type { LeafOptions } from "../../etcd/pki/pki";
import type { ProxySettings } from "../../etcd/config/proxy";
import { describeProxyStep } from "../../planner/rules/proxies";
import type { OnVoter, ProxyGoal } from "../../reconciler/proxies/instance";
import { planRoll, rollProxies, type ProxyAccess } from "../../reconciler/proxies/roll";
import { Records } from "../../reconciler/stored/records";
import { parseTimeouts } from "../../spec/timeouts";
import { Fatal } from "../../reconciler/run/world";
import { Unfinished, type Hooks, type Host } from "../host/hooks";
import { AUTH_REFUSAL } from "../../spec/proxy";
import { markServing } from "./proxy-memory";
import { onVoter, type ClusterRoute } from "../cluster/route";
import { memoryOf } from "../host/run";
import { changed, known } from "../../spec/unknown";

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

export const proxySet: Hooks<ProxySetState, ProxySetState> = {
    async check(_olds, news) {
        // The program may leave `auth` as it is. A cluster that does not answer is for Membership to report.
        const cluster = news.isAuthOff === false ? known(news.cluster) : undefined;
        if (cluster && (await onVoter(cluster, 0, (voter) => voter.access.isEnabled()).catch(() => false)))
            throw new Error(AUTH_REFUSAL);
        return news;
    },

    async diff(_id, olds, news, host) {
        if (!memoryOf(olds.cluster.identity).programHasRun) return { changes: false };
        const inputs = known(news) as ProxySetState | undefined;
        if (!inputs) return { changes: true };
        const access = accessOf(olds, inputs);
        const steps = await planRoll(goalOf(inputs), access);
        const lines = steps.map((step, index) => `\n  ${index + 1}. ${describeProxyStep(step)}`);
        if (steps.length > 0) host.log("info", `The steps, in order:${lines.join("")}`, inputs.ownUrn);
        const changes =
            steps.length > 0 || changed(olds, inputs, KEYS).length > 0 || !(await areRecorded(inputs, access));
        if (!changes) settle(inputs, access, host);
        return { changes };
    },

    async create(inputs, host) {
        const id = randomUUID();
        const state = await bringAbout(id, undefined, inputs, host).catch((error: unknown) => {
            throw new Unfinished(messageOf(error), id, inputs);
        });
        return { id, state };
    },

    update: bringAbout,

    async delete(id, state, host) {
        // The proxies end with their nodes, and a Proxy can be deleted while its cluster is down.
        await record(id, state, [], (use) => onVoter(state.cluster, 0, use)).catch((error: unknown) => {
            host.log("warning", `The cluster still lists these proxies, which is harmless: ${messageOf(error)}.`);
        });
    },
};

async function bringAbout(
    id: string,
    olds: ProxySetState | undefined,
    news: ProxySetState,
    host: Host,
): Promise<ProxySetState> {
    const access = accessOf(olds, news);
    await access.onVoter(async (voter) => {
        if (await voter.access.isEnabled()) throw new Fatal(AUTH_REFUSAL);
    });
    await record(id, news, [...news.nodes, ...access.earlier], access.onVoter);
    await roll(news, access, host);
    settle(news, access, host);
    await record(id, news, news.nodes, access.onVoter);
    host.log("status", `${news.nodes.length === 1 ? "1 proxy" : `${news.nodes.length} proxies`}, serving`, news.ownUrn);
    return news;
}

function roll(inputs: ProxySetState, access: ProxyAccess, host: Host): Promise<void> {
    const report = (line: string): void => {
        host.log("status", line, inputs.ownUrn);
    };
    return rollProxies(goalOf(inputs), access, {
        timeouts: parseTimeouts(inputs.cluster.timeouts),
        report,
        signal: host.signal,
    });
}

/** Its proxies serve. A certificate that is deleted later in this run makes them restart once more. */
function settle(inputs: ProxySetState, access: ProxyAccess, host: Host): void {
    markServing(inputs.ownUrn);
    memoryOf(inputs.cluster.identity).proxyRolls.set(inputs.ownUrn, () =>
        roll(inputs, { ...access, earlier: [] }, host),
    );
}

/** So that Membership, which cannot depend on this resource, knows whom to wait for. */
function record(id: string, { cluster, clusterId }: ProxySetState, nodes: NodeSpec[], ask: OnVoter): Promise<void> {
    return ask((voter) => new Records(voter, clusterId, cluster.identity).setProxies(id, nodes));
}

async function areRecorded({ cluster, clusterId, nodes }: ProxySetState, access: ProxyAccess): Promise<boolean> {
    const { proxies = [] } = await access.onVoter((voter) =>
        new Records(voter, clusterId, cluster.identity).read({ serializable: false }),
    );
    return nodes.every(({ id }) => proxies.some((proxy) => proxy.id === id));
}

function goalOf(inputs: ProxySetState): ProxyGoal {
    return { ...inputs, identity: inputs.cluster.identity, revoked: memoryOf(inputs.cluster.identity).revoked };
}

function accessOf(olds: ProxySetState | undefined, { cluster, credentials }: ProxySetState): ProxyAccess {
    return {
        earlier: olds?.nodes ?? [],
        credentials: { ...olds?.credentials, ...credentials },
        onVoter: (use) => onVoter(cluster, parseTimeouts(cluster.timeouts).change, use),
    };
}
