import { messageOf } from "../../base/errors";
import type { Pool } from "../../drivers/pool";
import { readQuota } from "../../etcd/metrics/port";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";
import { withAdoptable } from "./readiness";

export interface Inherited {
    version?: string;
    /** Undefined if no member tells it. */
    quota?: number;
    /** What came back from each member that does not tell its quota. */
    evidence: string[];
}

/** The newest version and the highest quota among the members that answer. */
export async function inheritedFrom(adopt: AdoptOptions, identity: Identity, pool: Pool): Promise<Inherited> {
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
