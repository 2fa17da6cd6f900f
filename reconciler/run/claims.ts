// Keeps runs apart while etcd cannot hold their lock. A run may act while it has the claim on a majority of the voters'
// nodes. It keeps changing the claim's text, and a rival that has seen one text for the time to live takes over. So each
// run reads only its own clock.
import { randomBytes, randomInt } from "node:crypto";
import { hostname } from "node:os";
import { messageOf } from "../../base/errors";
import { majority } from "../../planner/view";
import type { NodeLink } from "./fleet";
import { NodeClaim } from "./node-claim";
import type { LockState } from "./world";

const TTL_MS = 10_000;
const RENEW_MS = 2000;
const MAX_BACK_OFF_MS = 1000;
const MAX_HOSTNAME = 64;

/** One of our own voters, with the claim that its last inspection found. */
export interface ClaimedNode {
    link: NodeLink;
    claim: string | undefined;
}

export class Claims {
    /** A claim's text is this, followed by a count. */
    private readonly holder = `process ${process.pid} on ${hostname().slice(0, MAX_HOSTNAME)} #${randomBytes(8).toString("hex")}`;
    private count = 0;
    private readonly own = new Map<string, NodeClaim>();
    /** By node: another run's text, and since when we have seen it. */
    private readonly watched = new Map<string, { text: string; since: number }>();
    private renewal: NodeJS.Timeout | undefined;
    private backOff: { until: number; waitingFor: string } | undefined;

    /** Takes a majority of the claims, or confirms that we still have one. */
    async hold(nodes: ClaimedNode[]): Promise<LockState> {
        const [needed, had] = [majority(nodes.length), this.oursAmong(nodes)];
        const rival = this.rivalOn(nodes);
        if (had.length >= needed) {
            // New voters are claimed too, but only the claims that we held all along prove that no other run has acted.
            for (const node of nodes) if (!had.includes(node)) this.take(node).catch(() => undefined);
            const renewals = had.map(({ link }) => this.claimOn(link).keep());
            const failures = await failuresOf(renewals, needed);
            return failures ? this.giveWay(nodes, failures) : "held";
        }
        if (rival) {
            this.dropUnawaited();
            return { waitingFor: rival };
        }
        if (this.backOff && performance.now() < this.backOff.until) return { waitingFor: this.backOff.waitingFor };
        this.renewal ??= setInterval(() => {
            for (const claim of this.own.values()) claim.sync().catch(() => undefined);
        }, RENEW_MS).unref();
        const attempts = nodes.map((node) => this.take(node));
        const failures = await failuresOf(attempts, needed);
        return failures ? this.giveWay(nodes, failures) : "acquired";
    }

    hasMajorityOf(nodes: ClaimedNode[]): boolean {
        return this.oursAmong(nodes).length >= majority(nodes.length);
    }

    /** Says who has a claim that has not expired, if another run has. */
    rivalOn(nodes: ClaimedNode[]): string | undefined {
        const [live] = nodes.filter((node) => this.isLive(node));
        return live && `${live.claim?.replace(/ #.*/, "") ?? ""} has a claim on ${live.link.spec.name}`;
    }

    /** Returns whether any had expired. An inspection may be old, so only the swap proves that a claim has not changed. */
    async clearExpired(nodes: ClaimedNode[]): Promise<boolean> {
        const expired = nodes.filter((node) => this.isAnothers(node) && !this.isLive(node));
        await Promise.all(expired.map(async ({ link, claim }) => (await link.driver()).swapClaim?.(claim, undefined)));
        return expired.length > 0;
    }

    /** Clears our claims. A failure is harmless, as the claim then expires. */
    async drop(): Promise<void> {
        clearInterval(this.renewal);
        this.renewal = undefined;
        await Promise.allSettled([...this.own.values()].map((claim) => claim.drop()));
    }

    /** Clears our claims without waiting for the nodes, one of which may be dead. */
    dropUnawaited(): void {
        void this.drop();
    }

    private oursAmong(nodes: ClaimedNode[]): ClaimedNode[] {
        return nodes.filter(({ link }) => this.own.get(link.spec.id)?.isOurs);
    }

    private take(node: ClaimedNode): Promise<boolean> {
        return this.isLive(node) ? Promise.resolve(false) : this.claimOn(node.link).take(node.claim);
    }

    /** If rival runs have split the nodes between them, each lets go and tries again after a random delay. */
    private giveWay(nodes: ClaimedNode[], failures: string[]): LockState {
        this.dropUnawaited();
        const waitingFor = `this run could not claim a majority of the ${nodes.length} voters' nodes: ${[...new Set(failures)].join("; ")}`;
        this.backOff = { until: performance.now() + randomInt(MAX_BACK_OFF_MS), waitingFor };
        return { waitingFor };
    }

    private isAnothers({ claim }: ClaimedNode): boolean {
        return claim !== undefined && !claim.startsWith(this.holder);
    }

    private isLive(node: ClaimedNode): boolean {
        const { link, claim: text = "" } = node;
        if (!this.isAnothers(node)) return false;
        const before = this.watched.get(link.spec.id);
        const seen = before?.text === text ? before : { text, since: performance.now() };
        this.watched.set(link.spec.id, seen);
        return performance.now() - seen.since < TTL_MS;
    }

    private claimOn(link: NodeLink): NodeClaim {
        const claim = this.own.get(link.spec.id) ?? new NodeClaim(link, () => `${this.holder}-${++this.count}`);
        this.own.set(link.spec.id, claim);
        return claim;
    }
}

/** Resolves to undefined as soon as enough succeed, since a dead node is slow to fail. Otherwise, to the failures. */
function failuresOf(attempts: Promise<boolean>[], needed: number): Promise<string[] | undefined> {
    const failures: string[] = [];
    let successes = 0;
    return new Promise((resolve) => {
        const outcomes = attempts.map(async (attempt) => {
            const failure = await attempt.then((isOurs) => (isOurs ? undefined : "another run has a claim"), messageOf);
            if (failure !== undefined) failures.push(failure);
            else if (++successes === needed) resolve(undefined);
        });
        void Promise.all(outcomes).then(() => {
            resolve(failures);
        });
    });
}
