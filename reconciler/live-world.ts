import { setTimeout as sleep } from "node:timers/promises";
import type { Peer } from "../drivers/driver";
import type { Admin } from "../etcd/admin";
import { messageOf } from "../etcd/errors";
import { summarizeLog } from "../etcd/log";
import type { Action, ClusterAction } from "../planner/actions";
import type { Observed, Ticket } from "../planner/types";
import { Audit } from "./audit";
import type { Goal } from "./cluster";
import type { Fleet, NodeLink } from "./fleet";
import { Lock } from "./lock";
import { observe, type Expected, type Sighting } from "./observe";
import { probeLearner } from "./probe";
import type { Followers } from "./proxies/followers";
import { Records } from "./records";
import { Recovery } from "./recovery";
import { Tickets } from "./tickets";
import type { Timeouts } from "./timeouts";
import type { LockState, Voice, World } from "./world";

/** Carries out the planner's actions on real nodes and real etcd. */
export class LiveWorld implements World {
    private sighting: Sighting = {
        observed: { nodes: [] },
        voters: new Map(),
        tickets: new Map(),
        templates: new Map(),
        peerUrls: [],
    };
    private readonly clusterLock = new Lock(() => [...this.sighting.voters.values()].map(({ admin }) => admin));
    /** Optional amendments that a node refused, as a full disk does. For this run they count as made. */
    private readonly unwritten = new Map<string, Ticket>();
    private readonly fit = new Set<NodeLink>();
    private readonly audit: Audit;
    private readonly recovery: Recovery;

    constructor(
        private readonly fleet: Fleet,
        private readonly expected: Expected,
        private readonly goal: Goal,
        private readonly timeouts: Timeouts,
        private readonly voice: Voice,
        private readonly followers: Followers,
    ) {
        this.audit = new Audit({ auth: goal.auth !== undefined, deadlineMs: timeouts.change }, voice.warn);
        this.recovery = new Recovery(fleet, goal, voice, () => this.clusterId);
    }

    get clusterId(): string | undefined {
        return this.sighting.clusterId;
    }

    async observe(): Promise<Observed> {
        this.sighting = await observe(this.fleet, this.expected);
        const isEnding = this.goal.nodes.length === 0;
        const observed = isEnding ? this.sighting.observed : await this.audit.complete(this.sighting);
        const nodes = observed.nodes.map((node) => ({ ...node, ticket: this.unwritten.get(node.id) ?? node.ticket }));
        const laggingProxy = await this.followers.lagging(this.sighting.proxies ?? [], observed);
        return { ...observed, nodes, laggingProxy };
    }

    lock(): Promise<LockState> {
        return this.clusterLock.hold(
            this.voter(),
            this.records(),
            Boolean(this.sighting.observed.quorum?.alarms.length),
        );
    }

    async close(): Promise<void> {
        await Promise.all([this.clusterLock.release(), this.recovery.cleanUp(), this.followers.close()]);
    }

    async act(action: Action): Promise<void> {
        if (!("node" in action)) return this.actOnCluster(action);
        const link = this.fleet.link(action.node);
        const tickets = new Tickets(this.fleet, this.goal, this.sighting);
        switch (action.do) {
            case "issue":
                this.unwritten.delete(action.node);
                return tickets.issue(link, action.ticket);
            case "renew":
            case "restore":
                return tickets[action.do](link, action.ticket);
            case "amend":
                return tickets.amend(link, action.ticket).catch((error: unknown) => {
                    if (!action.optional) throw error;
                    this.unwritten.set(action.node, action.ticket);
                });
            case "start":
                return (await link.driver()).start(action.version);
            case "stop":
                return (await link.driver()).stop();
            case "park":
                this.unwritten.delete(action.node);
                return (await link.driver()).park();
            case "back-up": {
                const answers = this.sighting.observed.nodes.some(({ id, version }) => id === action.node && version);
                return this.recovery.backUp(link, action.occasion, answers);
            }
            case "plant": {
                const source = action.source === undefined ? undefined : this.fleet.link(action.source);
                const [leader] = this.sighting.voters.values();
                return this.recovery.plant(link, source, action.key, leader?.status.revision ?? 0n);
            }
            case "activate":
                this.audit.authMayHaveChanged();
                return (await link.driver()).activate?.();
            case "preflight":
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
                await this.announceVoters(1);
                return this.checkLearner(link, action.memberId);
            case "promote":
                this.audit.hasJoined(action.memberId);
                return this.voter().promote(action.memberId);
            case "remove":
                return this.voter(action.node).remove(action.memberId);
            case "move-leader":
                return this.voter().moveLeader(action.memberId);
            case "defragment":
                return (await link.admin()).defragment(this.timeouts.join);
        }
    }

    /** To the platform of the wanted nodes, which they all share. */
    async announceVoters(joining = 0): Promise<void> {
        const voters = this.sighting.observed.quorum?.members.filter(({ isLearner }) => !isLearner);
        const [wanted] = this.goal.nodes;
        if (voters && wanted) await (await this.fleet.link(wanted.id).driver()).expectVoters?.(voters.length + joining);
    }

    async readLog(node: string): Promise<string[]> {
        try {
            return summarizeLog(await (await this.fleet.link(node).driver()).readLog());
        } catch (error) {
            return [`(it cannot be read: ${messageOf(error)})`];
        }
    }

    readAppliedIndex(node: string): Promise<number | undefined> {
        return this.recovery.appliedIndexOf(this.fleet.link(node)).catch(() => undefined);
    }

    async pause(milliseconds: number): Promise<void> {
        // On an idle cluster, a learner that came by snapshot cannot publish itself until some entry follows.
        const joining = this.sighting.observed.quorum?.members.some(({ isLearner }) => isLearner);
        if (joining)
            await this.voter()
                .commitEmptyEntry()
                .catch(() => undefined);
        await sleep(Math.max(milliseconds, ...this.fleet.links.map(({ pollMs }) => pollMs)));
    }

    now(): number {
        return performance.now();
    }

    private actOnCluster(action: ClusterAction): Promise<void> {
        const voter = this.voter();
        switch (action.do) {
            case "stamp":
                return this.records().stamp(action.owner);
            case "erase-records":
                return this.records().erase();
            case "enable-downgrade":
                return voter.enableDowngrade(`3.${action.minor}`);
            case "cancel-downgrade":
                return voter.cancelDowngrade();
            case "disarm":
                // A joiner's alarm comes and goes within the run, and would leave no trace in its summary.
                return voter.disarm(action.alarm).then(() => {
                    this.voice.warn(
                        `etcd refused writes while it had the alarm ${action.alarm.type}, which is now cleared.`,
                    );
                });
            case "set-auth":
                this.audit.authMayHaveChanged();
                return action.on ? voter.access.enable() : voter.access.disable();
        }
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
        for (const warning of await driver.preflight(this.goal.version, await Promise.all(peers)))
            this.voice.warn(`On ${link.spec.name}, ${warning}.`);
        this.fit.add(link);
    }

    private async checkLearner(link: NodeLink, memberId: string): Promise<void> {
        const { clusterId, raftIndex } = await this.voter().status();
        const { health } = await probeLearner(link, { clusterId, memberId, index: raftIndex });
        if (health !== "ready") throw new Error(`the learner was ${health} at the last check`);
    }
}
