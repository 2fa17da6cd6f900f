// Finds the members of a cluster that something else built. Changes nothing.
import { Diagnosis } from "../../base/diagnosis";
import { minorOf } from "../../base/versions";
import { ADOPTED, adoptedNode } from "../../drivers/adopted/driver";
import type { Pool } from "../../drivers/pool";
import type { MemberInfo } from "../../etcd/client/admin";
import type { NodeSpec } from "../../spec/node-spec";
import { clusterIdsOf, type Adoption } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";
import type { Status } from "../../spec/status";
import { faultOf } from "../observe/faults";
import { Records, type Recorded } from "../stored/records";
import { Dialler, type Answer, type Failure } from "./dialler";
import { peerTlsError } from "./peers";
import { balancerError, routeTo, type Route } from "./routes";

export interface Discovery {
    /** The members to adopt. */
    nodes: NodeSpec[];
    routes: Route[];
}

/** The codes for a cluster that cannot be read now. An interrupted run can cause that, so a later one must get past it. */
const UNREADABLE = ["adopt-no-endpoint", "adopt-tls", "adopt-login", "adopt-no-quorum"];
export const isUnreadable = (error: unknown): error is Diagnosis =>
    error instanceof Diagnosis && UNREADABLE.includes(error.code);

/** For a cluster on which no run has finished. Once it has an owner, only recorded members count: the rest are foreign. */
export function discover(adoption: Adoption, identity: Identity, pool: Pool): Promise<Discovery> {
    return Dialler.with(identity, pool, async (dialler) => {
        const { clusterId, members, recorded } = await readCluster(adoption, identity, dialler);
        if (recorded.owner !== undefined && recorded.nodes.length === 0) {
            throw new Diagnosis(
                "adopt-owned",
                `Another stack already manages the cluster ${clusterId}, and only one can. If that stack adopted it too and has not retired ` +
                    "the old members, destroy that stack first. Otherwise leave `adopt` out, and make your changes in that stack.",
            );
        }
        const cluster = { clusterId, members, endpoints: adoption.endpoints };
        const found = members.map(async (member) => {
            const known = recorded.nodes.find(({ peerUrl }) => member.peerUrls.includes(peerUrl));
            const isNew = recorded.owner === undefined && !member.isLearner && member.clientUrls.length > 0;
            if (known ? known.driver !== ADOPTED : !isNew) return [];
            const peerUrl = known?.peerUrl ?? member.peerUrls.find((url) => dialler.hasOurScheme(url));
            if (peerUrl === undefined) {
                const evidence = `its peer URLs are ${member.peerUrls.join(", ")}, and its clients use ${dialler.scheme}`;
                throw peerTlsError([`${member.name}: ${evidence}`], identity.pki !== undefined);
            }
            const route = await routeTo(member, known?.clientUrl, cluster, dialler);
            return [{ route, node: adoptedNode({ ...member, peerUrl, clientUrl: route.clientUrl }) }];
        });
        const all = (await Promise.all(found)).flat();
        return { nodes: all.map(({ node }) => node), routes: all.map(({ route }) => route) };
    });
}

/** For a cluster that was adopted in a run that finished. Looks for a new URL of each member whose last one fails. */
export function rediscover(
    { clusterId = "", members }: Status,
    endpoints: string[],
    identity: Identity,
    pool: Pool,
): Promise<Discovery> {
    const adopted = members?.filter((member) => member.adopted) ?? [];
    return Dialler.with(identity, pool, async (dialler) => {
        const listing = [...adopted.map(({ clientUrl }) => clientUrl), ...(adopted.length > 0 ? endpoints : [])].map(
            async (url) => {
                const reply = await dialler.ask(url);
                if ("status" in reply && reply.status.clusterId === clusterId) return membersAt(reply);
                throw new Error("no member answers");
            },
        );
        const listed = await Promise.any(listing).catch(() => undefined);
        const cluster = {
            clusterId,
            endpoints,
            members: listed ?? adopted.map((member) => ({ ...member, clientUrls: [] })),
        };
        const found = adopted.map(async (member) => {
            // A member that is not listed has been retired since.
            const present = cluster.members.find(({ id }) => id === member.id);
            const route = present && (await routeTo(present, member.clientUrl, cluster, dialler));
            return { route, node: adoptedNode({ ...member, clientUrl: route?.clientUrl ?? member.clientUrl }) };
        });
        const all = await Promise.all(found);
        return { nodes: all.map(({ node }) => node), routes: all.flatMap(({ route }) => route ?? []) };
    });
}

async function readCluster(
    adoption: Adoption,
    identity: Identity,
    dialler: Dialler,
): Promise<{ clusterId: string; members: MemberInfo[]; recorded: Recorded }> {
    const replies = await Promise.all(adoption.endpoints.map((url) => dialler.ask(url)));
    const answers = replies.filter((reply) => "status" in reply);
    for (const answer of answers) requireAdoptable(answer, adoption);

    const failures = replies.filter((reply) => "fault" in reply);
    let proxy: Diagnosis | undefined;
    for (const answer of answers) {
        const { clusterId } = answer.status;
        try {
            const records = new Records(answer.admin, clusterId, identity);
            const [members, recorded] = await Promise.all([membersAt(answer), records.read({ serializable: false })]);
            return { clusterId, members, recorded };
        } catch (error) {
            if (error instanceof Diagnosis) proxy = error;
            else failures.push({ url: answer.url, fault: faultOf(error) });
        }
    }
    const hasVoter = answers.some(({ status }) => !status.isLearner);
    throw proxy ?? unreadableError(failures, hasVoter, identity);
}

async function membersAt({ url, admin }: Answer): Promise<MemberInfo[]> {
    const members = await admin.members();
    // A proxy lists itself, with no id.
    if (members.every(({ id }) => id === "0")) throw balancerError(`${url} is a gRPC proxy`);
    return members;
}

function requireAdoptable({ url, status: { clusterId, version } }: Answer, adoption: Adoption): void {
    if (!clusterIdsOf(adoption).includes(clusterId)) {
        throw new Diagnosis(
            "adopt-wrong-id",
            `\`adopt.clusterId\` is ${adoption.clusterId}, but ${url} answers as the cluster ${clusterId} (${BigInt(`0x${clusterId}`)} in decimal). ` +
                `Nothing was changed. If that is the cluster to adopt, set \`clusterId: "${clusterId}"\`. Otherwise correct \`adopt.endpoints\`.`,
        );
    }
    if (minorOf(version) < 5) {
        throw new Diagnosis(
            "adopt-old-version",
            `${url} runs etcd ${version}, and the package adopts 3.5 and later. Upgrade the old members to 3.5, one minor version at a time.`,
        );
    }
}

function unreadableError(failures: Failure[], hasVoter: boolean, { adopted }: Identity): Diagnosis {
    const evidence = failures.map(({ url, fault }) => `  ${url}: ${fault.evidence}\n`).join("");
    const kinds = failures.map(({ fault }) => fault.kind);
    if (kinds.includes("login")) {
        return new Diagnosis(
            "adopt-login",
            `The cluster to adopt has auth on, and refuses ${adopted?.password === undefined ? "the package, which has no password" : "`adopt.password`"}:\n${evidence}` +
                `Pass the password of its user \`root\` as \`adopt.password\`.${/^\s|\s$/.test(adopted?.password ?? "") ? " The one that you passed begins or ends with white space." : ""}`,
        );
    }
    if (hasVoter) {
        return new Diagnosis(
            "adopt-no-quorum",
            `The cluster to adopt answers, but serves no read:\n${evidence}Start its members that are down, so that it has a quorum.`,
        );
    }
    if (kinds.includes("tls") || kinds.includes("certificate")) {
        return new Diagnosis(
            "adopt-tls",
            `The TLS handshake with the cluster to adopt fails:\n${evidence}` +
                "Pass as `adopt.ca` the CA that signed the members' `--cert-file` and is in their `--trusted-ca-file`. " +
                "In `adopt.endpoints`, use names or addresses that those certificates list.",
        );
    }
    return new Diagnosis(
        "adopt-no-endpoint",
        `No voting member answers at any of \`adopt.endpoints\`:\n${evidence}` +
            "Set `adopt.endpoints` to client URLs that this machine can reach, and check that `tls` matches the old members. " +
            "For pods, or for hosts behind a firewall, set `adopt.through`.",
    );
}
