// Turns what was gathered from the nodes into what the planner is shown. It does no I/O.
import { minorOf } from "../../base/versions";
import type { MemberInfo } from "../../etcd/client/admin";
import type { RaftState } from "../../etcd/metrics/raft-state";
import { quotaOf } from "../../etcd/config/defaults";
import type { Fault, Member, Observed, ObservedNode } from "../../planner/observed";
import type { NodeSpec } from "../../spec/node-spec";
import type { Recorded } from "../stored/records";
import type { Inspection } from "./inspect";
import type { LearnerState, VoterAnswer } from "./probe";

/** The answers of one node. */
export interface Finding {
    spec: NodeSpec;
    adopted: boolean;
    inspection: Inspection;
    service: LearnerState;
    /** Set for a voter that served. */
    voter?: Pick<VoterAnswer, "status" | "members">;
    raft: Partial<RaftState>;
    /** The fault of the first call that failed. */
    fault?: Fault;
}

export interface Findings {
    nodes: Finding[];
    /** Undefined without a quorum. */
    members?: Member[];
    /** The voters that served, the leader first. */
    voters: NonNullable<Finding["voter"]>[];
    stored?: Recorded;
}

export function assemble({ nodes, members, voters, stored }: Findings): Observed {
    const [leader] = voters;
    // A member that is already on 3.5 does not tell of a downgrade.
    const [downgradingTo] = voters.flatMap(({ status }) => status.downgradingTo ?? []).map(minorOf);
    const quorum = members &&
        leader && { members, leaderId: leader.status.leaderId, alarms: leader.status.alarms, downgradingTo };
    const toNode = ({ spec, adopted, inspection, service, voter, raft, ...rest }: Finding): ObservedNode => {
        const { id, name, clientUrl } = spec;
        const { health, version, progress, receiving } = service;
        const status = voter?.status ?? service.status;
        const fault = health === "ready" ? undefined : rest.fault && { ...rest.fault, url: clientUrl };
        const quota = adopted ? Infinity : inspection.file && quotaOf(inspection.file.config);
        return {
            ...inspection.state,
            id,
            name,
            clientUrl,
            adopted,
            health,
            version,
            progress,
            receiving,
            fault,
            isOnListedMachine: spec.driver === "ssh" && !spec.disposable,
            logLocation: inspection.logLocation,
            ...raft,
            recorded: stored?.nodes.some((node) => node.id === id) ?? false,
            maintenance: stored?.maintenance?.find(({ node }) => node === id),
            certificates: certificatesOf(inspection, fault),
            database: status && quota !== undefined ? { size: status.size, inUse: status.sizeInUse, quota } : undefined,
            storageMinor: voter?.status.storageVersion === undefined ? undefined : minorOf(voter.status.storageVersion),
            disagrees: voter && leader && disagreementOf(voter.members, leader.members),
        };
    };
    const { owner, epoch, spec, pause } = stored ?? {};
    return { nodes: nodes.map(toNode), quorum, owner, epoch, spec, isPaused: pause && true };
}

function certificatesOf({ file, certificates }: Inspection, fault: Fault | undefined): ObservedNode["certificates"] {
    // A ticket with no fingerprints cannot show that the members trust our CA, and not another of the same name.
    const mayBeOtherCa = !file?.hasFingerprints && /unable to|self.signed|signature/.test(fault?.evidence ?? "");
    if (fault?.kind !== "certificate" || mayBeOtherCa) return certificates;
    return certificates && certificates.state !== "due" ? certificates : { state: "unusable", reason: fault.evidence };
}

function disagreementOf(...lists: [own: MemberInfo[], leaders: MemberInfo[]]): string | undefined {
    const [own = "", leaders = ""] = lists.map((members) =>
        members
            .map(({ id, isLearner }) => (isLearner ? `${id} (a learner)` : id))
            .sort()
            .join(" "),
    );
    return own === leaders ? undefined : `it lists ${own}, and the leader lists ${leaders}`;
}
