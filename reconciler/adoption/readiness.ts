// Whether an adoption can begin, and what the new members inherit.
import type { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { wayTo } from "../../drivers/adopted/route";
import type { Pool } from "../../drivers/pool";
import { readQuota } from "../../etcd/client/metrics";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";
import { Dialler, type Answer } from "./dialler";
import { discover, type Discovery } from "./discover";
import { peerError } from "./peers";
import { unreachedError } from "./routes";

/** What would stop the adoption halfway. */
export async function obstacleOf(
    { nodes, routes }: Discovery,
    { retire }: AdoptOptions,
    { pki, adopted }: Identity,
    pool: Pool,
): Promise<Diagnosis | undefined> {
    const addressOf = async (url: string): Promise<string> => (await wayTo(url, adopted?.through, pool)).address;
    // A run that retires the old members removes a dead one too, if the others are a quorum.
    const canDoWithout = retire && 2 * routes.filter(({ misses }) => misses).length < routes.length;
    return (canDoWithout ? undefined : unreachedError(routes)) ?? (pki && (await peerError(nodes, pki, addressOf)));
}

/** Lends the old members that answer. It throws if they cannot be adopted. */
export async function withAdoptable<Result>(
    adopt: AdoptOptions,
    identity: Identity,
    pool: Pool,
    use: (answers: Answer[]) => Promise<Result> | Result,
): Promise<Result> {
    const found = await discover(adopt, identity, pool);
    const obstacle = await obstacleOf(found, adopt, identity, pool);
    if (obstacle) throw obstacle;
    return Dialler.with(identity, pool, async (dialler) => {
        const replies = await Promise.all(found.nodes.map(({ clientUrl }) => dialler.ask(clientUrl)));
        return use(replies.filter((reply) => "status" in reply));
    });
}

export interface Traits {
    version?: string;
    /** Undefined if no member tells it. */
    quota?: number;
    /** What came back from each member that does not tell its quota. */
    evidence: string[];
}

/** The newest version and the highest quota among the members that answer. */
export async function traitsOf(adopt: AdoptOptions, identity: Identity, pool: Pool): Promise<Traits> {
    const answers = await withAdoptable(adopt, identity, pool, (all) => all);
    const evidence: string[] = [];
    const asked = answers.map(async ({ url, address, status }) => {
        try {
            const quota = status.quota ?? (await readQuota(url, address, identity.pki));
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
