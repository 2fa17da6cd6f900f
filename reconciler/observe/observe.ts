import type { MemberInfo } from "../../etcd/client/admin";
import { isCorruption } from "../../planner/facts/alarms";
import { isOfAnotherLineage, lineageOf } from "../../planner/facts/lineage";
import type { Fault, Member, Observed } from "../../planner/observed";
import type { NodeSpec } from "../../spec/node-spec";
import { clusterIdsOf } from "../../spec/parts/adoption";
import type { Spec } from "../../spec/spec";
import type { Status } from "../../spec/status";
import type { Fleet, NodeLink } from "../run/fleet";
import { Records, type Recorded } from "../stored/records";
import { assemble, type Finding } from "./assemble";
import { faultOf } from "./faults";
import { inspect, ofAnotherCluster, type Asked, type Inspection } from "./inspect";
import { askMembers, askRaftState, askStatus, probeLearner, unseen } from "./probe";
import type { Answer, LearnerState, VoterAnswer } from "./probe";

/** An observation, and what acting on it needs. */
export interface Sighting {
    observed: Observed;
    clusterId?: string;
    /** The voters that served, by node id, the leader first. */
    voters: Map<string, VoterAnswer>;
    /** By node id. */
    inspections: Map<string, Inspection>;
    /** Our own nodes on which etcd runs. */
    running: NodeLink[];
    /** Each member's peer URLs, joined by commas, for a joiner's configuration. */
    peerUrls: string[];
    /** Our keys in etcd. Undefined if no member answered. */
    stored?: Recorded;
}

/** What the cluster is known to be, and the ids of its wanted nodes. */
export type Expected = Pick<Status, "lineage"> & Asked & { clusterIds?: string[]; wanted?: string[] };

export function expectedOf(
    { adopt, settings, timeouts }: Asked & Pick<Spec, "adopt">,
    { clusterId, lineage }: Status,
    wanted: string[],
): Expected {
    return {
        clusterIds: clusterId === undefined ? adopt && clusterIdsOf(adopt) : [clusterId],
        lineage,
        settings,
        timeouts,
        wanted,
    };
}

interface Probe {
    link: NodeLink;
    inspection: Promise<Inspection>;
    status: Promise<Answer | undefined>;
    served: Promise<VoterAnswer | undefined>;
    /** The faults of the calls that have failed so far. */
    faults: Fault[];
}

/** Observes every node, and any others that tickets and records name. Changes nothing, and a failing node never throws. */
export async function observe(fleet: Fleet, expected: Expected): Promise<Sighting> {
    for (;;) {
        const { sighting, heardOf } = await gather(fleet, expected);
        if (!fleet.add(heardOf)) return sighting;
    }
}

async function gather(
    fleet: Fleet,
    { clusterIds: storedIds, lineage: storedLineage = [], wanted = [], ...asked }: Expected,
): Promise<{ sighting: Sighting; heardOf: NodeSpec[] }> {
    const look = (link: NodeLink): Promise<Inspection> => inspect(link, fleet.identity, asked);
    const inspections = fleet.links.map((link) => ({ link, inspection: look(link) }));
    const holders = await Promise.all(
        inspections.map(async ({ link, inspection }) => {
            const { ticket, hasData } = (await inspection).state;
            return { id: link.spec.id, ticket, hasData, adopted: link.isAdopted };
        }),
    );
    const lineage = lineageOf(holders, storedLineage, wanted);
    const strangers = holders.filter((node) => node.ticket?.kind === "seeded" || isOfAnotherLineage(node, lineage));
    // If the status has not heard of the last restore or recovery, its cluster id is out of date.
    const expectedIds = lineage.length > storedLineage.length ? undefined : storedIds;
    const isOurs = (answer?: Answer): boolean =>
        answer !== undefined && (expectedIds?.includes(answer.status.clusterId) ?? true);
    const probes = inspections.map(({ link, inspection }): Probe => {
        const isStranger = strangers.some(({ id }) => id === link.spec.id);
        const faults: Fault[] = [];
        const note = (fault: Fault): void => void faults.push(fault);
        const onTrial = holders.some(({ id, ticket }) => id === link.spec.id && ticket?.previous);
        const status = inspection.then(({ state }) =>
            state.running && !isStranger ? askStatus(link, note) : undefined,
        );
        const served = status.then((answer) => askMembers(isOurs(answer) ? answer : undefined, onTrial, note));
        return { link, inspection, status, served, faults };
    });

    // One voter's answer is enough for the member list, and the list says which nodes are worth waiting for.
    const witness = await firstOf(probes.map(({ served }) => served));
    const source =
        witness ??
        (await Promise.all(probes.map(({ status }) => status))).find((a) => a && isOurs(a) && !a.status.isLearner);
    const clusterId = source?.status.clusterId ?? expectedIds?.[0];
    const stored = await readRecords(source, fleet, witness !== undefined).catch(async (error: unknown) => {
        for (const { status, faults } of probes)
            if ((await status)?.admin === source?.admin) faults.push(faultOf(error));
        return undefined;
    });
    // If the records could not be read, the quorum may have been lost meanwhile, so report none.
    const listed = stored && witness ? witness.members : undefined;
    const known = [...(stored?.nodes ?? []), ...fleet.links.map(({ spec }) => spec)];
    const members = listed?.map((member) => toMember(member, known));
    const memberOn = ({ link }: Probe): Member | undefined => members?.find(({ node }) => node === link.spec.id);

    const voters = await servingVoters(probes, memberOn, clusterId);
    const nodes = await Promise.all(
        probes.map(async (probe): Promise<Finding> => {
            const { link, faults } = probe;
            const service = await serviceOf(probe, memberOn(probe), voters);
            const inspection = await inspectionOf(probe, service, clusterId, look);
            const { running, hasData, ticket } = inspection.state;
            const maySurvive = running && (hasData || ticket?.handedOver);
            const raft =
                voters.size === 0 && maySurvive
                    ? await askRaftState(link, await probe.status, inspection.file)
                    : { appliedIndex: service.appliedIndex };
            const voter = voters.get(link.spec.id);
            return { spec: link.spec, adopted: link.isAdopted, inspection, service, voter, raft, fault: faults[0] };
        }),
    );

    const observed = assemble({ nodes, members, voters: [...voters.values()], stored });
    const inspected = new Map(nodes.map(({ spec, inspection }) => [spec.id, inspection]));
    // Tickets lead to the other nodes when etcd's records cannot be read.
    const hasRecords = observed.quorum && !observed.quorum.alarms.some(isCorruption);
    const forwarded = hasRecords ? [] : nodes.flatMap(({ inspection }) => inspection.file?.peers ?? []);
    const peerUrls = listed?.map((member) => member.peerUrls.join(",")) ?? [];
    return {
        sighting: {
            observed,
            clusterId,
            voters,
            inspections: inspected,
            running: fleet.links.filter(({ spec, isAdopted }) => !isAdopted && inspected.get(spec.id)?.state.running),
            peerUrls,
            stored,
        },
        heardOf: [...(stored?.nodes ?? []), ...forwarded],
    };
}

type Service = LearnerState & { clusterId?: string };

async function serviceOf(probe: Probe, member: Member | undefined, voters: Map<string, VoterAnswer>): Promise<Service> {
    if (!member?.isLearner) {
        const { version, clusterId } = (await probe.status)?.status ?? {};
        return { health: voters.has(probe.link.spec.id) ? "ready" : "silent", version, clusterId };
    }
    const [leader] = voters.values();
    if (!leader || !(await probe.inspection).state.running) return { health: "silent" };
    const gate = { clusterId: leader.status.clusterId, memberId: member.id, index: leader.status.raftIndex };
    return probeLearner(probe.link, gate, probe.status);
}

async function inspectionOf(
    probe: Probe,
    service: Service,
    clusterId: string | undefined,
    look: (link: NodeLink) => Promise<Inspection>,
): Promise<Inspection> {
    const inspection = await probe.inspection;
    if (service.clusterId && clusterId && service.clusterId !== clusterId) {
        const { state, file } = inspection;
        if (file && state.inspection === "seen")
            return { ...inspection, state: { ...state, otherClusterId: service.clusterId } };
        return ofAnotherCluster(
            `${probe.link.spec.clientUrl} answers as the cluster ${service.clusterId}, and this one is ${clusterId}`,
        );
    }
    if (service.health === "silent" && inspection.state.running) {
        // If our call never got to etcd, its silence is no evidence against it.
        const error = (await probe.link.driver()).whyUnreached?.();
        if (error) return { ...inspection, state: unseen(error, probe.link.explain(error)) };
    }
    // A node that was starting may have made its data between our look at its disk and its answer.
    return service.health !== "silent" && !inspection.state.hasData ? look(probe.link) : inspection;
}

function firstOf<Value>(answers: Promise<Value | undefined>[]): Promise<Value | undefined> {
    const given = answers.map(async (answer) => (await answer) ?? Promise.reject(new Error("no answer")));
    return Promise.any(given).catch(() => undefined);
}

async function readRecords(
    source: Answer | undefined,
    { identity }: Fleet,
    hasQuorum: boolean,
): Promise<Recorded | undefined> {
    if (!source) return undefined;
    // Under a CORRUPT alarm etcd serves no key. Members can still be matched to the spec's nodes.
    if (source.status.alarms.some(isCorruption)) return { nodes: [] };
    const records = new Records(source.admin, source.status.clusterId, identity);
    return records.read({ serializable: !hasQuorum });
}

/** Matches by the whole peer URL: a member has no name until it starts, and one address can be a prefix of another. */
function toMember({ id, name, peerUrls, isLearner }: MemberInfo, known: NodeSpec[]): Member {
    const node = known.find(({ peerUrl }) => peerUrls.includes(peerUrl))?.id;
    return { id, peerUrl: peerUrls.join(","), node, isLearner, started: name !== "" };
}

async function servingVoters(
    probes: Probe[],
    memberOn: (probe: Probe) => Member | undefined,
    clusterId: string | undefined,
): Promise<Map<string, VoterAnswer>> {
    const serving: [string, VoterAnswer][] = [];
    for (const probe of probes) {
        const member = memberOn(probe);
        const answer = member && !member.isLearner ? await probe.served : undefined;
        if (answer && answer.status.memberId === member?.id && answer.status.clusterId === clusterId) {
            serving.push([probe.link.spec.id, answer]);
        }
    }
    const leads = ([, { status }]: [string, VoterAnswer]): number => Number(status.leaderId === status.memberId);
    return new Map(serving.sort((a, b) => leads(b) - leads(a)));
}
