// Whether an adoption can begin, and what the new members inherit.
import type { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { readQuota } from "../../etcd/client/metrics";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";
import { Dialler } from "./dialler";
import { discover, type Discovery } from "./discover";
import { peerError } from "./peers";
import { unreachedError } from "./routes";

/** What would stop the adoption halfway. */
export async function obstacleOf(
    { nodes, routes }: Discovery,
    { retire }: AdoptOptions,
    { pki }: Identity,
): Promise<Diagnosis | undefined> {
    // A run that retires the old members removes a dead one too, if the others are a quorum.
    const canDoWithout = retire && 2 * routes.filter(({ misses }) => misses).length < routes.length;
    return (canDoWithout ? undefined : unreachedError(routes)) ?? (pki && (await peerError(nodes, pki)));
}

export async function requireAdoptable(adopt: AdoptOptions, identity: Identity): Promise<Discovery> {
    const found = await discover(adopt, identity);
    const obstacle = await obstacleOf(found, adopt, identity);
    if (obstacle) throw obstacle;
    return found;
}

export interface Traits {
    version?: string;
    /** Undefined if no member tells it. */
    quota?: number;
    /** What came back from each member that does not tell its quota. */
    evidence: string[];
}

/** The newest version and the highest quota among the members that answer. */
export async function traitsOf(adopt: AdoptOptions, identity: Identity): Promise<Traits> {
    const { pki } = identity;
    const { nodes } = await requireAdoptable(adopt, identity);
    const replies = await Dialler.with(pki, (dialler) =>
        Promise.all(nodes.map(({ clientUrl }) => dialler.ask(clientUrl))),
    );
    const answers = replies.filter((reply) => "status" in reply);
    const evidence: string[] = [];
    const asked = answers.map(async ({ url, status }) => {
        try {
            const quota = status.quota ?? (await readQuota(url, pki));
            if (quota !== undefined) return [quota];
            evidence.push(`${url}/metrics has no etcd_server_quota_backend_bytes`);
        } catch (error) {
            evidence.push(`${url}/metrics: ${messageOf(error).trim()}`);
        }
        return [];
    });
    const quotas = (await Promise.all(asked)).flat();
    return {
        version: answers
            .map(({ status }) => status.version)
            .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))[0],
        // Below zero there is no limit.
        quota: quotas.find((quota) => quota < 0) ?? quotas.sort((a, b) => b - a)[0],
        evidence,
    };
}
