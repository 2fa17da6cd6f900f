// What `status` shows, as data. It is also what `--json` prints, so its fields keep their names.
import { quotaOf } from "../../etcd/config/defaults";
import type { MemberStatus } from "../../etcd/client/admin";
import { epochOf, stackOf, standingOf } from "../../planner/facts/epoch";
import type { Alarm, Maintenance, ObservedNode } from "../../planner/observed";
import { majority } from "../../planner/view";
import { askStatus } from "../../reconciler/observe/probe";
import { noticesOf } from "../../reconciler/report/notices";
import { locationsOf, survivalOf } from "../../reconciler/report/spread";
import { stateOf } from "../../reconciler/report/states";
import type { Kit } from "../../spec/kit";
import type { Look } from "../session";
import type { BackupState } from "./backups";
import { keeperFindings, keeperHealthOf, type KeeperHealth } from "./keepers";

/** etcd itself refuses writes once a member is this far behind. */
const MOST_LAG = 5000;

export interface MemberHealth {
    name: string;
    id?: string;
    state: "leader" | "follower" | "learner" | "maintenance" | "no leader" | "silent" | "stopped" | "unreachable";
    host?: string;
    zone?: string;
    version?: string;
    /** How many raft entries it has yet to apply. */
    lag?: number;
    size?: number;
    quota?: number;
    certificateExpiresAt?: string;
    maintenance?: Maintenance;
}

export interface Health {
    name: string;
    clusterId?: string;
    /** `unknown` if no quorum is seen, and a member that cannot be asked may have one. */
    state: "healthy" | "unhealthy" | "no quorum" | "unknown";
    members: MemberHealth[];
    alarms: (Alarm & { member?: string })[];
    /** What it survives now. */
    survives: string;
    backup?: BackupState;
    keepers?: KeeperHealth;
    problems: string[];
    /** Worth knowing, and nothing wrong. */
    notes: string[];
}

export async function healthOf(kit: Kit, look: Look, backup: BackupState | undefined): Promise<Health> {
    const { observed, fleet, clusterId } = look;
    const nodes = observed.nodes.filter(({ id }) => look.nodes.some((node) => node.id === id));
    // A silent member may have held up the observation for seconds, so those that answered are asked again, together.
    const answers = await Promise.all(
        nodes.map(async ({ id, version }) => (version ? (await askStatus(fleet.link(id)))?.status : undefined)),
    );
    const newest = Math.max(...answers.map((answer) => Number(answer?.raftIndex ?? 0)));
    const locations = locationsOf(nodes, look, kit.status.locations);
    const members = nodes.map((node, index): MemberHealth => {
        const [answer, file] = [answers[index], look.inspections.get(node.id)?.file];
        const { until, by } = node.maintenance ?? {};
        return {
            name: node.name,
            id:
                observed.quorum?.members.find((member) => member.node === node.id)?.id ??
                answer?.memberId ??
                node.ticket?.memberId,
            state: memberState(node, answer),
            ...locations[node.name],
            version: answer?.version,
            lag: answer && Math.max(0, newest - Number(answer.appliedIndex)),
            size: answer?.size,
            quota: file ? quotaOf(file.config) : answer?.quota,
            certificateExpiresAt: file?.validity && new Date(file.validity.expiresAt).toISOString(),
            maintenance: until === undefined ? undefined : { until, by },
        };
    });
    const raised = observed.quorum?.alarms ?? answers.find(Boolean)?.alarms ?? [];
    const keepers = keeperHealthOf(look);
    const ofKeepers = (areProblems: boolean): string[] =>
        keeperFindings(keepers).flatMap(({ isProblem, text, cure }) =>
            isProblem === areProblems ? `${text}. ${cure}` : [],
        );
    const problems = [...problemsOf(kit, look, nodes, members, backup), ...ofKeepers(true)];
    const mayHaveQuorum = nodes.some(({ hasLeader }) => hasLeader) || unseenAmong(nodes) >= majority(nodes.length);
    const withoutQuorum = mayHaveQuorum ? "unknown" : "no quorum";
    return {
        name: kit.name,
        clusterId,
        state: observed.quorum ? (problems.length > 0 ? "unhealthy" : "healthy") : withoutQuorum,
        members,
        alarms: raised.map((alarm) => ({ ...alarm, member: members.find(({ id }) => id === alarm.memberId)?.name })),
        survives: survivalNow(look, nodes, locations),
        backup,
        keepers,
        problems,
        notes: [...notesOf(kit, look, members), ...ofKeepers(false)],
    };
}

const unseenAmong = (nodes: ObservedNode[]): number => nodes.filter(({ inspection }) => inspection !== "seen").length;

function memberState(node: ObservedNode, answer: MemberStatus | undefined): MemberHealth["state"] {
    if (node.maintenance) return "maintenance";
    if (node.inspection !== "seen") return "unreachable";
    if (!answer) return node.running ? "silent" : "stopped";
    if (answer.isLearner) return "learner";
    if (!answer.leaderId) return "no leader";
    return answer.leaderId === answer.memberId ? "leader" : "follower";
}

function survivalNow(
    { observed: { quorum } }: Look,
    nodes: ObservedNode[],
    locations: ReturnType<typeof locationsOf>,
): string {
    const voters = quorum?.members.filter(({ isLearner }) => !isLearner) ?? [];
    const serving = nodes.filter(
        ({ id, health, maintenance }) => health === "ready" && !maintenance && voters.some(({ node }) => node === id),
    );
    if (serving.length <= majority(voters.length)) return "no loss";
    if (serving.length < voters.length) return "the loss of any one member";
    return survivalOf(Object.fromEntries(serving.map(({ name }) => [name, locations[name] ?? {}])));
}

function problemsOf(
    kit: Kit,
    { observed }: Look,
    nodes: ObservedNode[],
    members: MemberHealth[],
    backup?: BackupState,
): string[] {
    const { quorum } = observed;
    const tended = nodes.filter(({ maintenance }) => !maintenance);
    return [
        ...(quorum ? [] : tended.map((node) => `${node.name}: ${stateOf(node)}.`)),
        ...noticesOf({ ...observed, nodes: tended }, kit.spec.identity.pki),
        ...tended.flatMap(({ name, health, hasData }) =>
            health === "ready" && !hasData
                ? `${name} runs on files that were deleted, and would not survive a restart.`
                : [],
        ),
        ...members.flatMap(({ name, state, lag = 0 }) => [
            ...(state === "learner" ? [`${name} has not finished joining.`] : []),
            ...(lag > MOST_LAG ? [`${name} is ${lag} entries behind.`] : []),
        ]),
        ...(quorum?.members ?? []).flatMap(({ node, id, peerUrl }) =>
            node ? [] : `The member ${id} at ${peerUrl} was not added by this package.`,
        ),
        ...(backup?.isOverdue ? ["A scheduled snapshot is overdue."] : []),
        ...(backup?.isBehind ? ["The continuous backup lacks the latest changes."] : []),
    ];
}

function notesOf(kit: Kit, look: Look, members: MemberHealth[]): string[] {
    const resting = members.flatMap(({ name, maintenance }) =>
        maintenance ? `${name} is in maintenance until ${maintenance.until}, by ${maintenance.by ?? "someone"}.` : [],
    );
    return [...resting, ...supersededNote(kit, look)];
}

/** Empty for a kit of the cluster's owner. */
export function supersededNote({ spec, status }: Kit, { observed }: Look): string[] {
    if (standingOf(observed, spec.identity.claimant, status.epoch) === "owner") return [];
    const owner = stackOf(epochOf(observed).at(-1));
    return [`The stack ${owner} has reclaimed the cluster. Only a kit from that stack can restart members.`];
}
