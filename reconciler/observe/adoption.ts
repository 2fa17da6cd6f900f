// Finds the members of a cluster that something else built.
import { addressOf } from "../../base/addresses";
import { messageOf } from "../../base/errors";
import { minorOf } from "../../base/versions";
import { adoptedNode } from "../../drivers/adopted";
import { Admin, type MemberStatus } from "../../etcd/client/admin";
import { readQuota } from "../../etcd/client/metrics";
import type { Adoption } from "../../spec/parts/adoption";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import { Records } from "../stored/records";

/** No endpoint serves. */
export class NotFound extends Error {}

/** Returns the members to adopt. Once a run has finished only recorded ones count: the rest are foreign. Changes nothing. */
export async function discover({ endpoints, clusterId }: Adoption, identity: Identity): Promise<NodeSpec[]> {
    const clients = endpoints.map((url) => ({
        url,
        admin: new Admin(addressOf(url), identity.pki, { isOurs: false }),
    }));
    const failures: string[] = [];
    try {
        const asked = clients.map(({ url, admin }) =>
            admin.status().then(
                (status) => [{ url, admin, status }],
                (error: unknown) => (failures.push(`${url}: ${messageOf(error)}`), []),
            ),
        );
        const answers = (await Promise.all(asked)).flat();
        for (const { url, status } of answers) requireAdoptable(url, status, clusterId);
        const voter = answers.find(({ status }) => !status.isLearner)?.admin;
        if (!voter) {
            throw new NotFound(
                `None of \`adopt.endpoints\` answers (${failures.join("; ")}). Check them, \`adopt.ca\` and \`tls\`.`,
            );
        }

        const [members, { nodes, owner }] = await Promise.all([
            voter.members(),
            new Records(voter, clusterId, identity).read({ serializable: false }),
        ]).catch((error: unknown) => {
            throw new NotFound(`The cluster to adopt serves no read: ${messageOf(error)}. Make it healthy first.`);
        });
        if (owner !== undefined) {
            if (nodes.length > 0) return nodes;
            throw new Error(
                `The cluster ${clusterId} belongs to another stack. Destroy that one first, or leave \`adopt\` out.`,
            );
        }
        return members.flatMap(({ id, name, peerUrls: [peerUrl = ""], clientUrls: [advertised], isLearner }) => {
            const recorded = nodes.find((node) => node.peerUrl === peerUrl);
            if (recorded) return recorded;
            if (isLearner || !advertised) return [];
            if (peerUrl.startsWith("https:") !== (identity.pki !== undefined)) {
                throw new Error(
                    `The member ${name} has the peer URL ${peerUrl}. Its peers and its clients must both use TLS, or neither.`,
                );
            }
            const clientUrl = answers.find(({ status }) => status.memberId === id)?.url ?? advertised;
            return adoptedNode({ id, name, peerUrl, clientUrl });
        });
    } finally {
        for (const { admin } of clients) admin.close();
    }
}

/** The newest version and the highest quota among the members that answer. The quota is undefined if none tells it. */
export async function traitsOf(adoption: Adoption, identity: Identity): Promise<{ version?: string; quota?: number }> {
    const { pki } = identity;
    const asked = (await discover(adoption, identity)).map(async ({ clientUrl }) => {
        const admin = new Admin(addressOf(clientUrl), pki, { isOurs: false });
        const { version, quota } = await admin.status().finally(() => {
            admin.close();
        });
        return { version, quota: quota ?? (await readQuota(clientUrl, pki).catch(() => undefined)) };
    });
    const answers = (await Promise.allSettled(asked)).flatMap((answer) => ("value" in answer ? answer.value : []));
    const quotas = answers.flatMap(({ quota }) => quota ?? []);
    return {
        version: answers.map(({ version }) => version).sort((a, b) => b.localeCompare(a, "en", { numeric: true }))[0],
        // Below zero there is no limit.
        quota: quotas.find((quota) => quota < 0) ?? quotas.sort((a, b) => b - a)[0],
    };
}

function requireAdoptable(url: string, { clusterId, version }: MemberStatus, expected: string): void {
    if (clusterId !== expected) {
        throw new Error(
            `\`adopt.clusterId\` is ${expected}, but ${url} answers as the cluster ${clusterId}. Nothing was changed. Correct the id or the endpoint.`,
        );
    }
    if (minorOf(version) < 5) throw new Error(`${url} runs etcd ${version}. Upgrade it to 3.5 before you adopt it.`);
}
