// Questions put to the etcd of one node.
import { setTimeout as sleep } from "node:timers/promises";
import { Refused } from "../../drivers/errors";
import { messageOf } from "../../base/errors";
import type { Admin, MemberInfo, MemberStatus } from "../../etcd/client/admin";
import { readLearnerStatus, readSnapshotProgress } from "../../etcd/metrics/learner";
import { readRaftState, type RaftState } from "../../etcd/metrics/raft-state";
import { electionMsOf } from "../../etcd/config/settings";
import { isNoSpace } from "../../planner/facts/alarms";
import type { Fault, ObservedNode, Unseen } from "../../planner/observed";
import type { NodeLink } from "../run/fleet";
import type { TicketFile } from "../stored/ticket-file";
import { describeFault, faultOf } from "./faults";

/** A learner hears of a commit after the leader does, so under steady writes it needs a moment to reach any index. */
const CATCH_UP_WINDOW_MS = 1000;
/** Longer than etcd takes to start, which a request for its metrics slows down. */
const FIRST_METRICS_MS = 250;
const METRICS_POLL_MS = 50;

type OnFault = (fault: Fault) => void;

export interface Answer {
    admin: Admin;
    status: MemberStatus;
}

export interface VoterAnswer extends Answer {
    members: MemberInfo[];
}

export type LearnerState = Pick<ObservedNode, "health" | "progress" | "version" | "appliedIndex" | "receiving"> & {
    /** Set once the learner has caught up. */
    status?: MemberStatus;
};

/** What a learner must show to count as caught up. */
export interface LearnerGate {
    clusterId: string;
    memberId: string;
    index: bigint;
}

export function unseen(error: unknown, evidence: string): Unseen {
    const fault = faultOf(error);
    if (fault.kind === "bug") return { inspection: "refused", evidence: describeFault(fault) };
    return { inspection: error instanceof Refused ? "refused" : "unreachable", evidence };
}

export async function askStatus(link: NodeLink, onFault?: OnFault): Promise<Answer | undefined> {
    try {
        const admin = await link.admin();
        const status = await admin.status().catch(async (error: unknown) => {
            // A learner refuses every login by password. That it does so shows that its client port serves.
            if (!messageOf(error).includes("not supported for learner")) throw error;
            return readLearnerStatus(await link.metrics());
        });
        return { admin, status };
    } catch (error) {
        onFault?.(faultOf(error));
        return undefined;
    }
}

/** Falls back on the metrics port: the client port may refuse us, and stays shut on a member started without a quorum. */
export async function askRaftState(
    link: NodeLink,
    answer: Answer | undefined,
    file: TicketFile | undefined,
): Promise<Partial<RaftState>> {
    const status = answer?.status;
    const told = status && { appliedIndex: Number(status.appliedIndex), mayBeLearner: status.isLearner };
    // A voter's answer can be trusted, since it forgets a leader that has gone silent.
    if (status && !status.isLearner) return { ...told, hasLeader: status.leaderId !== undefined };
    const reading = link.metrics().then((port) => readRaftState(port, electionMsOf(file?.config ?? {})));
    return { ...(await reading.catch(() => ({}))), ...told };
}

/** The voter gate. A member that is `onTrial`, after a restart with a change, must also take the package's own calls. */
export async function askMembers(
    answer: Answer | undefined,
    onTrial: boolean,
    onFault: OnFault,
): Promise<VoterAnswer | undefined> {
    if (!answer || answer.status.isLearner || !answer.status.leaderId) return undefined;
    try {
        const [listed] = await Promise.all([listMembers(answer), onTrial && answer.admin.tryTransaction()]);
        return listed;
    } catch (error) {
        onFault(faultOf(error));
        return undefined;
    }
}

/** etcd fails the reads that wait during an election. That says that there is a new leader, and so a quorum. */
async function listMembers({ admin, status }: Answer): Promise<VoterAnswer> {
    try {
        return { admin, status, members: await admin.members() };
    } catch (error) {
        if (!messageOf(error).includes("leader changed")) throw error;
        const members = await admin.members();
        return { admin, status: await admin.status(), members };
    }
}

/** The learner gate. `asked` is a Status call that is already under way. */
export async function probeLearner(
    link: NodeLink,
    gate: LearnerGate,
    asked: Promise<Answer | undefined> = askStatus(link),
): Promise<LearnerState> {
    let progress: string | undefined;
    // The client port takes the connection and says nothing until the learner has published itself.
    let answer = await Promise.race([asked, sleep(FIRST_METRICS_MS, "pending" as const)]);
    while (answer === "pending") {
        const reading = link.metrics().then(readSnapshotProgress);
        const snapshot = await reading.catch(() => undefined);
        if (snapshot?.receiving) progress = "receiving a snapshot";
        answer = await Promise.race([asked, sleep(METRICS_POLL_MS, "pending" as const)]);
        if (answer === "pending" && snapshot?.applied) return { health: "stalled" };
    }

    const deadline = performance.now() + CATCH_UP_WINDOW_MS;
    for (; answer; answer = await askStatus(link)) {
        const { clusterId, memberId, leaderId, appliedIndex, version, alarms } = answer.status;
        if ((clusterId && clusterId !== gate.clusterId) || memberId !== gate.memberId) break;
        // NOSPACE does not fail the gate: the cure is to defragment, which etcd refuses on a learner.
        const alarm = alarms.find((raised) => raised.memberId === memberId && !isNoSpace(raised));
        if (leaderId && !alarm && appliedIndex >= gate.index)
            return { health: "ready", version, status: answer.status };
        if (performance.now() > deadline) {
            const applied = `${(100n * appliedIndex) / gate.index}% (entry ${appliedIndex} of ${gate.index})`;
            progress = alarm ? `it has raised ${alarm.type}` : leaderId ? applied : "it hears from no leader";
            return { health: "behind", version, progress, appliedIndex: Number(appliedIndex) };
        }
        await sleep(2);
    }
    return { health: "silent", progress, receiving: progress !== undefined };
}
