import { minorOf } from "../../base/versions";
import type { Action } from "../../planner/decisions";
import { Model, type ModelNode } from "../../planner/model";
import { applyTo } from "../../planner/table";
import type { Member } from "../../planner/observed";

export const QUOTA = 2 ** 30;
const SETTLE_MS = 5000;
export const ON_NODE = new Set(
    "issue amend start stop park preflight check-learner renew plant activate back-up revert repair".split(" "),
);
const quorumOf = (count: number) => (count >> 1) + 1;

/** etcd would not start on these. */
export const hasDamagedFiles = ({ ticket, damagedTrust, certificates }: ModelNode) =>
    !ticket || ticket.edited || damagedTrust !== undefined || certificates?.state === "unusable";

/** The preview's model, with a clock and with the refusals of a real etcd. */
export class StrictModel extends Model {
    clock = 0;
    /** Nodes on which etcd exits at once. */
    broken = new Set<string>();
    /** Nodes whose ticket cannot be written. */
    readOnly = new Set<string>();
    /** Settings and versions on which etcd exits. */
    badSettings = new Set<string>();
    override auth = false as boolean | undefined;
    /** Nodes on which etcd runs and never serves. */
    frozen = new Set<string>();
    /** Processes that answer nothing until they are ended. */
    hung = new WeakSet<object>();
    /** Nodes whose next join is by snapshot, which keeps the client port shut until a restart. */
    bySnapshot = new Set<string>();
    /** Nodes whose next join replays more than the quota holds. */
    outgrowing = new Set<string>();
    isIdle = false;
    /** Nodes to which the stable endpoint sends no client. */
    unlisted = new Set<string>();
    laggingProxy: string | undefined;
    /** Called when a process with no data has become a member. */
    onEmptyStart: (node: ModelNode, member: Member, founded: boolean) => void = () => {};
    /** Apart from the ids that a forecast from this model's state makes up. */
    protected override idPrefix = "e";
    private upSince = new Map<object, number>();

    addNode(id: string) {
        if (!this.nodes.some((node) => node.id === id)) this.nodes.push({ id, name: id, recorded: false });
    }

    serves(member: Member) {
        return this.isUp(member) && (member.node === undefined || this.node(member.node).process?.health === "ready");
    }

    override observe() {
        const observed = super.observe();
        for (const node of observed.nodes) if (this.unlisted.has(node.id)) node.inService = false;
        for (const node of observed.nodes.filter(({ id, running }) => running && this.isFrozen(id)))
            Object.assign(node, { hasLeader: undefined, fault: { kind: "timeout", evidence: "Deadline exceeded" } });
        return Object.assign(observed, { laggingProxy: this.laggingProxy });
    }

    override isUp(member: Member) {
        return super.isUp(member) && !(member.node && this.isFrozen(member.node));
    }

    isFrozen(id: string) {
        return this.frozen.has(id) || this.hung.has(this.node(id).process ?? this);
    }

    override advance(node: ModelNode) {
        if (node.process && node.process.memberId === undefined) {
            const { version } = node.process;
            const isBad = [node.ticket?.settings ?? "", version].some((what) => this.badSettings.has(what));
            const cannotOpen = minorOf(version) < (node.data ? (node.storageMinor ?? 0) : 0);
            if (this.broken.has(node.id) || isBad || cannotOpen || hasDamagedFiles(node)) node.process = undefined;
        }
        if (this.isFrozen(node.id)) return;
        super.advance(node);
        if (!this.isIdle) this.raiseIfFull(node);
        if (node.process && !this.upSince.has(node.process)) this.upSince.set(node.process, this.clock);
    }

    /** Throws what etcd or the node would answer. */
    refuse(action: Action) {
        const onNode = ON_NODE.has(action.do);
        if (onNode && "node" in action && this.node(action.node).unreachable) throw new Error("connection refused");
        if ("ticket" in action && this.readOnly.has(action.node)) throw new Error("no space left on device");
        if (action.do === "start" && this.node(action.node).drift) throw new Error("Unit is masked");
        if (!onNode && !this.hasQuorum()) throw new Error("etcdserver: request timed out");
        const member = "memberId" in action ? this.members.find(({ id }) => id === action.memberId) : undefined;
        if ("memberId" in action && !member) throw new Error("etcdserver: member not found");

        const voters = this.voters();
        const settled = voters.filter((voter) => this.isSettled(voter));
        if (action.do === "enable-downgrade" && (this.downgradingTo || this.minor !== action.minor + 1))
            throw new Error("etcdserver: invalid downgrade target version");
        if (action.do === "add-learner") {
            if (this.memberOn(action.node)) throw new Error("etcdserver: Peer URLs already exists");
            if (voters.length > 1 && settled.length < quorumOf(voters.length + 1)) throw new Error("unhealthy cluster");
            const takesOne = this.members.some(
                ({ node }) => node && this.node(node).process?.version.startsWith("3.5"),
            );
            if (takesOne && voters.length < this.members.length) throw new Error("too many learner members in cluster");
        }
        if (!member) return;
        if (action.do === "check-learner" && !this.serves(member)) throw new Error("the learner does not answer");
        // Like etcd, this promotes a learner that once caught up, dead or alive.
        if (action.do === "promote" && !(member.isLearner && member.started))
            throw new Error("can only promote a learner");
        if (action.do === "move-leader" && (member.isLearner || !this.isUp(member)))
            throw new Error("bad leader transferee");
        if (action.do === "remove" && !member.isLearner) {
            if (voters.length === 1) throw new Error("not enough started members");
            const others = settled.filter((voter) => voter !== member);
            if (this.isUp(member) && voters.length > 2 && others.length < quorumOf(voters.length - 1)) {
                throw new Error("unhealthy cluster");
            }
        }
    }

    apply(action: Action) {
        applyTo(this, action);
        if (action.do !== "promote") return;
        // It serves as a voter only once it has applied its own promotion.
        const { process } = this.node(action.node);
        if (process) process.health = "silent";
    }

    protected override joinWithEmptyDisk(node: ModelNode) {
        const founded = node.ticket?.kind === "founding";
        const fits = this.downgradingTo === undefined && minorOf(node.process?.version ?? "") >= (this.minor ?? 0);
        if (!founded && !(this.hasQuorum() && fits)) return undefined;
        const id = super.joinWithEmptyDisk(node);
        const member = this.members.find((candidate) => candidate.id === id);
        if (!member) return undefined;
        if (!founded && node.process && this.bySnapshot.delete(node.id)) node.process.health = "stalled";
        Object.assign(node, {
            appliedIndex: 1,
            storageMinor: this.minor,
            hash: "right",
            database: { size: !founded && this.outgrowing.delete(node.id) ? 2 * QUOTA : 100, inUse: 100, quota: QUOTA },
        });
        this.onEmptyStart(node, member, founded);
        return id;
    }

    override beginCluster(node: ModelNode) {
        Object.assign(node, { appliedIndex: 1, hash: "right", database: { size: 100, inUse: 100, quota: QUOTA } });
        return super.beginCluster(node);
    }

    /** As it would at a client's next write. */
    private raiseIfFull({ id, database }: ModelNode) {
        const member = this.memberOn(id);
        if (!member || !this.serves(member) || !this.hasQuorum() || !database || database.size <= database.quota)
            return;
        if (!this.alarms.some(({ type }) => type === "NOSPACE"))
            this.alarms = [...this.alarms, { type: "NOSPACE", memberId: member.id }];
    }

    private isSettled(member: Member) {
        if (member.node === undefined) return true;
        const since = this.upSince.get(this.node(member.node).process ?? this) ?? Infinity;
        return this.isUp(member) && (member.id === this.leaderId || this.clock - since >= SETTLE_MS);
    }
}
