import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors";
import { Unfit } from "../../drivers/errors";
import type { MachineCommand, Peer } from "../../drivers/driver";
import type { Admin } from "../../etcd/client/admin";
import { summarizeLog } from "../../etcd/log";
import { SignerFault } from "../../etcd/pki/signer-fault";
import type { Action, OnNode } from "../../planner/decisions";
import type { Observed, Ticket } from "../../planner/observed";
import { parseTimeouts, type Timeouts } from "../../spec/parts/timeouts";
import { Leaves, trySigner } from "../act/leaves";
import { dueForPruning, setAsideOn } from "../act/pruning";
import { Seeding } from "../act/seeding";
import { Reservations } from "../act/reservations";
import { SpecRecord } from "../act/spec-record";
import { Tickets } from "../act/tickets";
import { speaker } from "../context";
import { Audit } from "../observe/audit";
import { expectedOf, observe, type Sighting } from "../observe/observe";
import { probeLearner } from "../observe/probe";
import { withStranded } from "../observe/stranded";
import { Fatal } from "../outcome";
import { LaggingProxies } from "../proxies/lagging";
import { holdsUsersKeys, Records } from "../stored/records";
import { backOut } from "../adoption/back-out";
import { Snapshots } from "../act/snapshots";
import { EvictionBudget } from "./eviction-budget";
import type { Fleet, NodeLink } from "./fleet";
import type { Job } from "./job";
import { Lock } from "./lock";
import type { LockState, World } from "./world";

/** Carries out the planner's actions on real nodes and real etcd. */
export class LiveWorld implements World {
    private sighting: Sighting = {
        observed: { nodes: [] },
        voters: new Map(),
        inspections: new Map(),
        running: [],
        peerUrls: [],
    };
    private readonly clusterLock: Lock;
    /**
     * Optional amendments that a node refused, as a full disk does. They count as made until the next try to write that
     * ticket. Even one that fails may have taken effect, so the file counts from then on.
     */
    private readonly unwritten = new Map<string, Ticket>();
    /** By node name, why each old member could not be marked with `yieldsTo`. */
    private readonly unmarked = new Map<string, string>();
    private readonly reservations = new Reservations();
    private readonly fit = new Set<NodeLink>();
    private holdsKeys: boolean | undefined;
    private auth: boolean | undefined;
    private readonly audit: Audit;
    private readonly snapshots: Snapshots;
    private readonly seeding: Seeding;
    private readonly specRecord: SpecRecord;
    private readonly proxies: LaggingProxies;
    private readonly warn: (line: string) => void;
    private readonly leaves: Leaves;
    /** The outside signer is tried once in a run, and counts as down from its first failure. */
    private signerFault: Promise<string | undefined> | undefined;
    private readonly budget: EvictionBudget;
    readonly timeouts: Timeouts;

    constructor(
        private readonly fleet: Fleet,
        private readonly job: Job,
    ) {
        this.timeouts = parseTimeouts(job.spec.timeouts);
        this.warn = speaker(job.context, "warning");
        this.clusterLock = new Lock(() => [...this.sighting.voters.values()].map(({ admin }) => admin), this.warn);
        const lifetimeMs = fleet.identity.pki && job.spec.leaves.lifetimeMs;
        // A keeper holds no password but its own.
        const passwords = job.desired.keeping ? undefined : fleet.identity.passwords;
        this.audit = new Audit({ lifetimeMs, passwords, deadlineMs: this.timeouts.change }, this.warn);
        this.leaves = job.context.leaves ?? new Leaves();
        this.snapshots = new Snapshots(job, () => this.clusterId);
        this.seeding = new Seeding(fleet, job, this.snapshots);
        this.specRecord = new SpecRecord(fleet, job);
        this.proxies = new LaggingProxies(job);
        this.budget = new EvictionBudget(fleet, job.desired);
    }

    get clusterId(): string | undefined {
        return this.sighting.clusterId;
    }

    async observe(): Promise<Observed> {
        const { spec, status, desired } = this.job;
        this.sighting = await observe(this.fleet, expectedOf(spec, status, desired.nodes));
        const isConverging = desired.intent === "converge";
        const isHealing = isConverging || desired.intent === "keep";
        const audited = isHealing ? await this.audit.complete(this.sighting) : this.sighting.observed;
        const observed = await withStranded(audited, this.fleet, desired.keeping?.moveAfterMs);
        this.auth = observed.quorum?.auth;
        const nodes = observed.nodes.map((node) =>
            node.inspection === "seen" ? { ...node, ticket: this.unwritten.get(node.id) ?? node.ticket } : node,
        );
        const laggingProxy = isConverging
            ? await this.proxies.find(this.sighting.stored?.proxies ?? [], observed)
            : undefined;
        const signerFault = isHealing ? await (this.signerFault ??= trySigner(spec)) : undefined;
        return { ...observed, nodes, laggingProxy, signerFault, holdsKeys: await this.lookForKeys() };
    }

    lock(): Promise<LockState> {
        const { observed, inspections } = this.sighting;
        const nodes = (observed.quorum?.members ?? [])
            .flatMap(({ node, isLearner }) => (node === undefined || isLearner ? [] : this.fleet.link(node)))
            .filter(({ isAdopted }) => !isAdopted)
            .map((link) => ({ link, claim: inspections.get(link.spec.id)?.claim }));
        return this.clusterLock.hold(this.voter(), this.records(), Boolean(observed.quorum?.alarms.length), nodes);
    }

    unlock(): Promise<void> {
        return this.clusterLock.unlock();
    }

    /** Called only once a run is done, since until then the data that was set aside may still be needed. */
    async finish(): Promise<void> {
        await this.budget.settle(this.sighting.observed);
        await this.specRecord.end(this.sighting);
        const { spec, desired, context } = this.job;
        const tended = this.sighting.observed.nodes.flatMap(({ id, maintenance }) =>
            desired.nodes.includes(id) && !maintenance ? id : [],
        );
        for (const { node, name } of dueForPruning(setAsideOn(this.sighting, tended), spec.pruneAfterMs)) {
            const link = this.fleet.link(node);
            const what = `${name} on ${link.spec.name}`;
            // The cluster is as it should be, so a failure here must not hold up what depends on it.
            try {
                await (await link.driver()).prune?.(name);
                speaker(context, "info")(`Deleted ${what}, as \`pruneAfter\` asks.`);
            } catch (error) {
                speaker(context, "warning")(`Could not delete ${what}: ${messageOf(error)}. The next run tries again.`);
            }
        }
    }

    async close(): Promise<void> {
        // If this fails, the platform goes on expecting more voters than there are, which is the safe side.
        await this.budget.settle(this.sighting.observed).catch(() => undefined);
        await Promise.all([this.unlock(), this.snapshots.cleanUp(), this.proxies.close(), this.reservations.cancel()]);
    }

    async act(action: Action): Promise<void> {
        try {
            await this.carryOut(action);
        } catch (error) {
            if (error instanceof SignerFault) this.signerFault = Promise.resolve(error.message);
            throw error;
        }
    }

    private async carryOut(action: Action): Promise<void> {
        // A stack stores no spec before the cluster is its own.
        if (action.do !== "store-epoch") await this.specRecord.begin(this.sighting, action.do === "remove");
        if (!("node" in action)) return this.actOnCluster(action);
        const link = this.fleet.link(action.node);
        const tickets = new Tickets(this.fleet, this.job, this.sighting, this.leaves);
        const { operation } = this.job.context;
        switch (action.do) {
            case "issue":
            case "renew":
            case "revert":
                this.unwritten.delete(action.node);
                return tickets[action.do](link, action.ticket);
            case "amend":
                this.unwritten.delete(action.node);
                return tickets.amend(link, action.ticket).catch((error: unknown) => {
                    if (!action.optional) throw error;
                    this.unwritten.set(action.node, action.ticket);
                    this.requireMarks(link, error, action.unmarkedAtMost);
                });
            case "start":
                await (await link.driver()).start(action.version);
                return this.reservations.make((action.queued ?? []).map((id) => this.fleet.link(id)));
            case "repair":
                return (await link.driver()).repair?.(action.version);
            case "stop":
                return (await link.driver()).stop();
            case "abandon":
                return (await link.driver()).abandon?.();
            case "park":
                this.unwritten.delete(action.node);
                return tickets.park(link);
            case "back-up": {
                const answers = this.sighting.observed.nodes.some(({ id, version }) => id === action.node && version);
                return this.snapshots.backUp(link, action.occasion, answers);
            }
            case "plant": {
                await tickets.signAhead(link, { isReset: false });
                const source = action.source === undefined ? undefined : this.fleet.link(action.source);
                const [leader] = this.sighting.voters.values();
                const serving = leader && { revision: leader.status.revision, auth: this.auth };
                const { pki } = this.fleet.identity;
                // The seed gets its certificates while the cluster is down, so they are made before that.
                const whileRestoring = (): void => {
                    if (pki) this.leaves.makeAhead(pki, link.spec, this.job.spec.leaves);
                };
                return this.seeding.plant({ ...action, seed: link, source, serving, whileRestoring });
            }
            case "activate":
                this.audit.authMayHaveChanged();
                return (await link.driver()).activate?.();
            case "preflight":
                await tickets.signAhead(link, { isReset: true });
                return this.preflight(link);
            case "list":
            case "unlist":
                return (await link.driver()).list?.(action.do === "list");
            case "record":
                return this.records().record(link.spec);
            case "forget":
                return this.records().forget(link.spec);
            case "add-learner":
                return this.voter().addLearner(link.spec.peerUrl);
            case "check-learner":
                await this.budget.beforePromotion(this.sighting.observed);
                return this.checkLearner(link, action.memberId);
            case "promote":
                this.audit.hasJoined(action.memberId);
                return this.voter().promote(action.memberId);
            case "remove":
                await this.budget.beforeRemoval(this.sighting.observed, action.node);
                return this.voter(action.node).remove(action.memberId);
            case "move-leader":
                return this.voter().moveLeader(action.memberId);
            case "defragment":
                return (await link.admin()).defragment(this.timeouts.join);
            case "begin-maintenance":
                return this.records().setMaintenance(action.node, { until: action.until, by: operation?.by });
            case "end-maintenance":
                return this.records().setMaintenance(action.node);
            case "run-command":
                return runCommand(link, operation?.command);
            case "start-proxy":
            case "repoint-proxy":
            case "stop-proxy":
                throw new Error(`${link.spec.name} is no proxy`);
            default:
                return action satisfies never;
        }
    }

    async readLog(node: string): Promise<string[]> {
        try {
            return summarizeLog(await (await this.fleet.link(node).driver()).readLog());
        } catch (error) {
            return [`(it cannot be read: ${this.fleet.link(node).explain(error)})`];
        }
    }

    readAppliedIndex(node: string): Promise<number | undefined> {
        return this.snapshots.appliedIndexOf(this.fleet.link(node)).catch(() => undefined);
    }

    async pause(milliseconds: number): Promise<void> {
        // On an idle cluster, a learner that came by snapshot cannot publish itself until some entry follows.
        const joining = this.sighting.observed.quorum?.members.some(({ isLearner }) => isLearner);
        const voter = joining ? this.voter() : undefined;
        await voter?.commitEmptyEntry().catch(() => undefined);
        await sleep(Math.max(milliseconds, ...this.fleet.links.map(({ pollMs }) => pollMs)));
    }

    now(): number {
        return performance.now();
    }

    private actOnCluster(action: Exclude<Action, OnNode>): Promise<void> {
        const voter = this.voter();
        const { passwords } = this.fleet.identity;
        switch (action.do) {
            case "stamp":
                return this.records().stamp(action.owner);
            case "store-epoch":
                return this.records().storeEpoch(action.epoch);
            case "move-revision":
                return this.records().moveRevision();
            case "erase-records":
                return backOut(voter, this.records(), this.fleet.identity);
            case "enable-downgrade":
                return voter.enableDowngrade(`3.${action.minor}`);
            case "cancel-downgrade":
                return voter.cancelDowngrade();
            case "disarm":
                // A joiner's alarm comes and goes within the run, and would leave no trace in its summary.
                return voter.disarm(action.alarm).then(() => {
                    this.warn(`etcd refused writes while it had the alarm ${action.alarm.type}, which is now cleared.`);
                });
            case "set-auth":
                this.audit.authMayHaveChanged();
                return action.on ? voter.access.enable(passwords) : voter.access.disable();
            case "put-own-users":
                this.audit.authMayHaveChanged();
                return voter.access.putOwnUsers(passwords);
        }
    }

    private requireMarks(link: NodeLink, error: unknown, unmarkedAtMost: number | undefined): void {
        if (unmarkedAtMost === undefined) return;
        this.unmarked.set(link.spec.name, link.explain(error));
        if (this.unmarked.size <= unmarkedAtMost) return;
        const failures = [...this.unmarked].map(([name, reason]) => `${name}: ${reason}`);
        throw new Fatal(
            "unmarked",
            `Could not mark the old members (${failures.join("; ")}), so a later run could start them beside the new cluster`,
        );
    }

    /** An election in the middle of a destroy must not make an empty cluster look full, so the last answer stands. */
    private async lookForKeys(): Promise<boolean | undefined> {
        const { backup, ifKeysAtEnd } = this.job.desired;
        const [leader] = this.sighting.voters.values();
        if (backup || !ifKeysAtEnd || !leader || this.holdsKeys) return this.holdsKeys;
        this.holdsKeys = await holdsUsersKeys(leader.admin, this.sighting.stored?.proxies ?? []).catch(
            () => this.holdsKeys,
        );
        return this.holdsKeys;
    }

    /** The leader if we can reach it: older patches lose the caller's identity when a follower passes a call on. */
    private voter(except?: string): Admin {
        const [, answer] = [...this.sighting.voters].find(([node]) => node !== except) ?? [];
        if (!answer) throw new Error("no voter serves");
        return answer.admin;
    }

    private records(): Records {
        return new Records(this.voter(), this.clusterId ?? "", this.fleet.identity);
    }

    private async preflight(link: NodeLink): Promise<void> {
        const driver = await link.driver();
        // etcd may refuse the add that follows for some seconds.
        if (!driver.preflight || this.fit.has(link)) return;
        const peers = [...this.sighting.voters.keys()].map(async (id): Promise<Peer> => {
            const peer = this.fleet.link(id);
            const other = await peer.driver();
            return { name: peer.spec.name, peerUrl: peer.spec.peerUrl, dial: other.dial?.bind(other) };
        });
        for (const warning of await driver.preflight(this.job.spec.version, await Promise.all(peers)))
            this.warn(`On ${link.spec.name}, ${warning}.`);
        this.fit.add(link);
    }

    private async checkLearner(link: NodeLink, memberId: string): Promise<void> {
        const { clusterId, raftIndex } = await this.voter().status();
        const { health } = await probeLearner(link, { clusterId, memberId, index: raftIndex });
        if (health !== "ready") throw new Error(`the learner was ${health} at the last check`);
    }
}

/** Any failure is final, since the command may not be safe to repeat. */
async function runCommand(link: NodeLink, command: MachineCommand | undefined): Promise<void> {
    try {
        const driver = await link.driver();
        if (!driver.execute || !command) throw new Error("its driver runs no commands");
        await driver.execute(command);
    } catch (error) {
        throw new Unfit(link.explain(error));
    }
}
