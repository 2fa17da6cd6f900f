import type { NodeSpec } from "../../drivers/driver";
import type { MemberInfo, MemberStatus } from "../../etcd/client/admin";
import { quotaOf } from "../../etcd/config/defaults";
import { isCorruption } from "../../planner/facts/alarms";
import { isOfAnotherLineage, lineageOf } from "../../planner/facts/lineage";
import { minorOf } from "../../planner/facts/minors";
import type { Database, Fault, Member, Observed, ObservedNode } from "../../planner/types";
import type { ClusterAccess, Identity } from "../run/job";
import { faultOf } from "./faults";
import type { Fleet, NodeLink } from "../run/fleet";
import { askMembers, askRaftState, askStatus, inspect, ofAnotherCluster, probeLearner } from "./probe";
import type { Answer, Inspection, LearnerState, VoterAnswer } from "./probe";
import { Records, type Recorded } from "../stored/records";
import type { TicketFile } from "../stored/ticket-file";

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
    /** Of all members, for a joiner's configuration. */
    peerUrls: string[];
    proxies?: NodeSpec[];
}

/** What the stack's state says of the cluster. */
export type Expected = Pick<ClusterAccess, "clusterId" | "lineage" | "wanted">;

interface Probe {
    link: NodeLink;
    inspection: Promise<Inspection>;
    status: Promise<Answer | undefined>;
    served: Promise<VoterAnswer | undefined>;
    /** Of the calls that have failed so far. */
    faults: Fault[];
}

/** Looks at every node, and at those that they and etcd lead to. Changes nothing, and never throws for a node's sake. */
export async function observe(fleet: Fleet, expected: Expected): Promise<Sighting> {
    for (;;) {
        const { sighting, heardOf } = await look(fleet, expected);
        if (!fleet.add(heardOf)) return sighting;
    }
}

async function look(
    fleet: Fleet,
    { clusterId: storedId, lineage: storedLineage = [], wanted = [] }: Expected,
): Promise<{ sighting: Sighting; heardOf: NodeSpec[] }> {
    const inspections = fleet.links.map((link) => ({ link, inspection: inspect(link, fleet.identity) }));
    const holders = await Promise.all(
        inspections.map(async ({ link, inspection }) => {
            const { file, hasData } = await inspection;
            return { id: link.spec.id, ticket: file?.ticket, hasData, adopted: link.isAdopted };
        }),
    );
    const lineage = lineageOf(holders, storedLineage, wanted);
    const strangers = holders.filter((node) => node.ticket?.kind === "seeded" || isOfAnotherLineage(node, lineage));
    // A restore or a recovery that the state has not heard of has changed the cluster's id.
    const expectedId = lineage.length > storedLineage.length ? undefined : storedId;
    const isOurs = (answer?: Answer): boolean => (expectedId ?? answer?.status.clusterId) === answer?.status.clusterId;
    const probes = inspections.map(({ link, inspection }): Probe => {
        const isStranger = strangers.some(({ id }) => id === link.spec.id);
        const faults: Fault[] = [];
        const note = (fault: Fault): void => void faults.push(fault);
        const onTrial = holders.some(({ id, ticket }) => id === link.spec.id && ticket?.previous);
        const status = inspection.then(({ running }) => (running && !isStranger ? askStatus(link, note) : undefined));
        const served = status.then((answer) => askMembers(isOurs(answer) ? answer : undefined, onTrial, note));
        return { link, inspection, status, served, faults };
    });

    // One voter's word is enough for the member list, and the list says which nodes are worth waiting for.
    const witness = await firstOf(probes.map(({ served }) => served));
    const source =
        witness ??
        (await Promise.all(probes.map(({ status }) => status))).find((a) => a && isOurs(a) && !a.status.isLearner);
    const clusterId = expectedId ?? source?.status.clusterId;
    const stored = await readRecords(source, fleet, witness !== undefined).catch(async (error: unknown) => {
        for (const { status, faults } of probes)
            if ((await status)?.admin === source?.admin) faults.push(faultOf(error));
        return undefined;
    });
    // A quorum that was lost in the middle of our questions is none.
    const listed = stored && witness ? witness.members : undefined;
    const known = [...(stored?.nodes ?? []), ...fleet.links.map(({ spec }) => spec)];
    const members = listed?.map((member) => toMember(member, known));
    const memberOn = ({ link }: Probe): Member | undefined => members?.find(({ node }) => node === link.spec.id);

    const voters = await servingVoters(probes, memberOn, clusterId);
    const [leader] = voters.values();
    const inspected = new Map<string, Inspection>();
    const nodes = await Promise.all(
        probes.map(async (probe): Promise<ObservedNode> => {
            const { id, name } = probe.link.spec;
            const service = await serviceOf(probe, memberOn(probe), voters);
            const inspection = await stateOf(probe, service, clusterId, fleet.identity);
            inspected.set(id, inspection);
            const { file } = inspection;
            const answer = voters.get(id);
            const facts = answer && leader && factsOf(answer, leader);
            const database = databaseOf(answer?.status ?? service.status, file, probe.link);
            const recorded = stored?.nodes.some((node) => node.id === id) ?? false;
            const { health, version, progress, receiving } = service;
            const maySurvive = inspection.running && (inspection.hasData || file?.ticket.handedOver === true);
            const raft =
                !leader && maySurvive
                    ? await askRaftState(probe.link, await probe.status, file)
                    : { appliedIndex: service.appliedIndex };
            const [fault] = health === "ready" ? [] : probe.faults;
            const seen = { health, version, progress, receiving, ...raft, fault, adopted: probe.link.isAdopted };
            return {
                id,
                name,
                ...forPlanner(inspection, fault),
                ...facts,
                ...seen,
                database,
                ticket: file?.ticket,
                recorded,
            };
        }),
    );

    // A member that is already on 3.5 does not tell.
    const [downgradingTo] = [...voters.values()].flatMap(({ status }) => status.downgradingTo ?? []).map(minorOf);
    const quorum = members &&
        leader && { members, leaderId: leader.status.leaderId, alarms: leader.status.alarms, downgradingTo };
    const forwarded =
        quorum && !quorum.alarms.some(isCorruption)
            ? []
            : [...inspected.values()].flatMap(({ file }) => file?.peers ?? []);
    const peerUrls = listed?.flatMap((member) => member.peerUrls) ?? [];
    return {
        sighting: {
            observed: { nodes, quorum, owner: stored?.owner },
            clusterId,
            voters,
            inspections: inspected,
            running: fleet.links.filter(({ spec, isAdopted }) => !isAdopted && inspected.get(spec.id)?.running),
            peerUrls,
            proxies: stored?.proxies,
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
    if (!leader || !(await probe.inspection).running) return { health: "silent" };
    const gate = { clusterId: leader.status.clusterId, memberId: member.id, index: leader.status.raftIndex };
    return probeLearner(probe.link, gate, probe.status);
}

async function stateOf(
    probe: Probe,
    service: Service,
    clusterId: string | undefined,
    identity: Identity,
): Promise<Inspection> {
    if (service.clusterId && clusterId && service.clusterId !== clusterId) {
        return ofAnotherCluster(`it answers as the cluster ${service.clusterId}, and this one is ${clusterId}`);
    }
    const inspection = await probe.inspection;
    // A node that was starting may have made its data between our look at its disk and its answer.
    return service.health !== "silent" && !inspection.hasData ? inspect(probe.link, identity) : inspection;
}

function forPlanner(inspection: Inspection, fault: Fault | undefined): Omit<Inspection, "file"> {
    const { running, hasData, dataDir, remains, unreachable, foreign, problem, outdated, inService, listed, renamed } =
        inspection;
    const state = {
        running,
        hasData,
        dataDir,
        remains,
        unreachable,
        foreign,
        problem,
        outdated,
        inService,
        listed,
        renamed,
    };
    // Without fingerprints, a CA that we do not know may be the one that the members trust under the name of ours.
    const mayBeOtherCa =
        !inspection.file?.hasFingerprints && /unable to|self.signed|signature/.test(fault?.evidence ?? "");
    const isUnusable = fault?.kind === "certificate" && !mayBeOtherCa;
    const known = inspection.certificates?.state === "due" ? undefined : inspection.certificates;
    return {
        ...state,
        certificates: isUnusable ? (known ?? { state: "unusable", reason: fault.evidence }) : inspection.certificates,
    };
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
    // Under a CORRUPT alarm etcd serves no key, and the members can still be told by the program's nodes.
    if (source.status.alarms.some(isCorruption)) return { nodes: [] };
    const records = new Records(source.admin, source.status.clusterId, identity);
    return records.read({ serializable: !hasQuorum });
}

/** By the whole peer URL: names are empty until a member starts, and one address can begin another. */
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

function factsOf(
    { status, members }: VoterAnswer,
    leader: VoterAnswer,
): Pick<ObservedNode, "storageMinor" | "disagrees"> {
    const [own, leaders] = [rollOf(members), rollOf(leader.members)];
    return {
        storageMinor: status.storageVersion === undefined ? undefined : minorOf(status.storageVersion),
        disagrees: own === leaders ? undefined : `it lists ${own}, and the leader lists ${leaders}`,
    };
}

function databaseOf(
    status: MemberStatus | undefined,
    file: TicketFile | undefined,
    link: NodeLink,
): Database | undefined {
    const quota = link.isAdopted ? Infinity : file && quotaOf(file.config);
    return status && quota !== undefined ? { size: status.size, inUse: status.sizeInUse, quota } : undefined;
}

function rollOf(members: MemberInfo[]): string {
    return members
        .map(({ id, isLearner }) => (isLearner ? `${id} (a learner)` : id))
        .sort()
        .join(" ");
}
