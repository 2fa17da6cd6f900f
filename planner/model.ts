import { minorOf } from "../base/versions";
import { whyUnreachable } from "./facts/guard";
import { minorOn, versionOf } from "./facts/minors";
import type { Alarm, Health, Member, Observed, ObservedNode } from "./observed";
import { majority } from "./view";

/** The facts of a node that the model reports as it was told them. */
const CARRIED = [
    "ticket",
    "certificates",
    "adopted",
    "appliedIndex",
    "drift",
    "damagedTrust",
    "otherClusterId",
    "isOnListedMachine",
    "clientUrl",
    "maintenance",
    "hasUntriedTemplate",
    "renamed",
    "misplaced",
    "listed",
] as const;
/** It reports these only while etcd runs, or answers. */
const OF_PROCESS = ["fault", "storageMinor", "database", "hash", "mayBeLearner"] as const;

const pick = <Source, Key extends keyof Source>(source: Source, keys: readonly Key[]): Pick<Source, Key> =>
    Object.fromEntries(keys.map((key) => [key, source[key]])) as Pick<Source, Key>;

export interface ModelNode extends Pick<ObservedNode, (typeof CARRIED | typeof OF_PROCESS)[number] | "isStranded"> {
    id: string;
    name: string;
    unreachable?: string;
    foreign?: string;
    /** `memberId` is unset until the process has read its disk. */
    process?: { version: string; health: Health; memberId?: string; outdated?: boolean };
    /** The member whose data is on its disk. */
    data?: string;
    /** The node was seen to have a leader, although the cluster's members could not be listed. */
    isLed?: boolean;
    /** The data folder of a restore or a recovery waits beside the node's own. */
    isPlanted?: boolean;
    recorded: boolean;
}

/** How etcd and its nodes respond to actions. The forecast and the simulation both run on it. */
export class Model {
    nodes: ModelNode[] = [];
    members: Member[] = [];
    leaderId: string | undefined;
    owner: string | undefined;
    epoch: string[] | undefined;
    alarms: Alarm[] = [];
    downgradingTo: number | undefined;
    auth: boolean | undefined;
    awaitsWrite: boolean | undefined;
    clientUser: NonNullable<Observed["quorum"]>["clientUser"];
    hasStalePasswords: boolean | undefined;
    signerFault: string | undefined;
    /** The cluster's version. Unset until it is founded. */
    minor: number | undefined;
    protected idPrefix = "new-";
    private membersAdded = 0;

    static from(observed: Observed): Model {
        const model = new Model();
        model.members = observed.quorum?.members.map((member) => ({ ...member })) ?? [];
        model.leaderId = observed.quorum?.leaderId;
        model.alarms = observed.quorum?.alarms ?? [];
        model.downgradingTo = observed.quorum?.downgradingTo;
        model.auth = observed.quorum?.auth;
        model.clientUser = observed.quorum?.clientUser;
        model.hasStalePasswords = observed.quorum?.hasStalePasswords;
        model.signerFault = observed.signerFault;
        model.awaitsWrite = observed.quorum?.awaitsWrite;
        model.owner = observed.owner;
        model.epoch = observed.epoch;
        const minors = observed.nodes.flatMap((node) => (node.version ? minorOn(node) : []));
        model.minor = model.downgradingTo ?? (minors.length > 0 ? Math.min(...minors) : undefined);
        model.nodes = observed.nodes.map((node) => {
            const { id, name, ticket, recorded, health, outdated, hasLeader: isLed } = node;
            const unreachable = whyUnreachable(node);
            const foreign = node.inspection === "foreign" ? node.evidence : undefined;
            const memberId = model.memberOn(id)?.id ?? `unknown member of ${id}`;
            const version = versionOf(node);
            // The quorum that was seen may rest on nodes that we cannot reach.
            const process = node.running || unreachable ? { version, health, memberId, outdated } : undefined;
            const data = node.hasData || unreachable ? (ticket?.memberId ?? memberId) : undefined;
            const isPlanted = ticket?.kind === "seeded";
            return {
                id,
                name,
                unreachable,
                foreign,
                recorded,
                process,
                data,
                isLed,
                isPlanted,
                ...pick(node, [...CARRIED, ...OF_PROCESS]),
            };
        });
        return model;
    }

    node(id: string): ModelNode {
        const node = this.nodes.find((candidate) => candidate.id === id);
        if (!node) throw new Error(`The model has no node ${id}.`);
        return node;
    }

    memberOn(node: string): Member | undefined {
        return this.members.find((member) => member.node === node);
    }

    voters(): Member[] {
        return this.members.filter((member) => !member.isLearner);
    }

    /** Whether the member takes part in raft. A foreign member is assumed to. */
    isUp(member: Member): boolean {
        return member.node === undefined || this.node(member.node).process?.memberId === member.id;
    }

    hasQuorum(): boolean {
        const voters = this.voters();
        return voters.filter((voter) => this.isUp(voter)).length >= majority(voters.length);
    }

    observe(): Observed {
        const hasQuorum = this.hasQuorum();
        const nodes = this.nodes.map((node) => this.observeNode(node, hasQuorum));
        const served = nodes.some(({ id, health }) => health === "ready" && this.memberOn(id)?.isLearner === false);
        if (!served)
            return {
                nodes: nodes.map((node) => ({ ...node, health: "silent" })),
                owner: this.owner,
                epoch: this.epoch,
                signerFault: this.signerFault,
            };
        const members = this.members.map((member) => ({ ...member }));
        const { owner, epoch, leaderId, alarms, downgradingTo, auth, clientUser, awaitsWrite, hasStalePasswords } =
            this;
        return {
            nodes,
            owner,
            epoch,
            signerFault: this.signerFault,
            quorum: { members, leaderId, alarms, downgradingTo, auth, clientUser, awaitsWrite, hasStalePasswords },
        };
    }

    /** Lets a running node go one stage further: read its disk, catch up, or exit. */
    advance(node: ModelNode): void {
        const { process } = node;
        if (!process) return;
        if (process.memberId === undefined) {
            process.memberId = node.data ??= this.joinWithEmptyDisk(node);
            if (process.memberId === undefined) node.process = undefined;
        } else if (this.hasQuorum()) {
            const member = this.members.find(({ id }) => id === process.memberId);
            if (!member) node.process = undefined;
            else if (process.health !== "stalled") [process.health, member.started] = ["ready", true];
        }
    }

    /** The leader raises the cluster's version once every member answers, and each then converts its data. */
    convert(): void {
        if (!this.hasQuorum()) return;
        const running = this.members.filter((m) => m.node && this.isUp(m)).map(({ node = "" }) => this.node(node));
        const lowest = Math.min(...running.map(({ process }) => minorOf(process?.version ?? "")));
        if (this.downgradingTo !== undefined) this.minor = this.downgradingTo;
        else if (running.length === this.members.length) this.minor = Math.max(this.minor ?? 0, lowest);
        for (const node of running) node.storageMinor = this.minor;
    }

    elect(): void {
        const candidates = this.voters().filter((voter) => this.isUp(voter));
        if (!candidates.some(({ id }) => id === this.leaderId)) this.leaderId = candidates[0]?.id;
    }

    /** The member that an etcd with no data becomes. Undefined if it exits. */
    protected joinWithEmptyDisk(node: ModelNode): string | undefined {
        if (node.ticket?.kind === "joining") return this.memberOn(node.id)?.id;
        if (node.ticket?.kind !== "founding") return undefined;
        return this.beginCluster(node);
    }

    /** Begins a cluster on this node, and returns the id of its only member. */
    beginCluster(node: ModelNode): string {
        this.members = [];
        this.alarms = [];
        this.minor = node.storageMinor = node.ticket && minorOf(node.ticket.version);
        this.downgradingTo = this.owner = this.epoch = undefined;
        for (const other of this.nodes) [other.recorded, other.maintenance] = [false, undefined];
        return this.addMember(node, false);
    }

    addMember(node: ModelNode, isLearner: boolean): string {
        const id = `${this.idPrefix}${++this.membersAdded}`;
        this.members.push({ id, peerUrl: node.name, node: node.id, isLearner, started: false });
        return id;
    }

    private observeNode(node: ModelNode, hasQuorum: boolean): ObservedNode {
        const { id, name, unreachable, foreign, recorded, process, isOnListedMachine, maintenance, isStranded } = node;
        const evidence = unreachable ?? foreign;
        const inspection = unreachable ? "unreachable" : "foreign";
        if (evidence)
            return {
                id,
                name,
                recorded,
                maintenance,
                isOnListedMachine,
                isStranded,
                health: "silent",
                inspection,
                evidence,
            };
        const member = this.memberOn(id);
        const takesPart = hasQuorum && member !== undefined && this.isUp(member);
        const health = process && takesPart && !node.fault ? process.health : "silent";
        const version = health === "silent" ? undefined : process?.version;
        return {
            id,
            name,
            recorded,
            inspection: "seen",
            running: process !== undefined,
            hasData: node.data !== undefined,
            health,
            fault: process && node.fault,
            hasLeader: process && (takesPart || node.isLed === true),
            mayBeLearner: process && (member?.isLearner ?? node.mayBeLearner),
            version,
            storageMinor: version && minorOf(version) > 5 ? node.storageMinor : undefined,
            database: version ? node.database : undefined,
            hash: health === "ready" ? node.hash : undefined,
            outdated: process?.outdated,
            inService: node.listed,
            ...pick(node, CARRIED),
        };
    }
}
