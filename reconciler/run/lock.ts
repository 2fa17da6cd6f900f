import { hostname } from "node:os";
import type { Admin } from "../../etcd/client/admin";
import { messageOf } from "../../base/errors";
import { Claims, type ClaimedNode } from "./claims";
import type { Records } from "../stored/records";
import type { LockState } from "./world";

/** How long a killed run holds up the next. */
const TTL_SECONDS = 10;
const RENEW_MS = 2000;

/** Errors that etcd will repeat until a member is restarted or an alarm is cleared. */
const REFUSALS = /too many operations|request is too large|larger than max|database space exceeded|corrupt/;

/**
 * A key on a lease, which is renewed by its id through whichever voters there are by then. Where etcd cannot hold the key,
 * claims on the nodes stand in for it. A run looks for the one kind after it has taken the other, so of two runs that
 * take different kinds at least one sees its rival.
 */
export class Lock {
    private lease: string | undefined;
    private renewal: NodeJS.Timeout | undefined;
    private readonly claims = new Claims();
    private hasWarned = false;

    constructor(
        private readonly voters: () => Admin[],
        private readonly warn: (line: string) => void,
    ) {}

    /** `nodes` are our own voters. */
    async hold(admin: Admin, records: Records, alarmed: boolean, nodes: ClaimedNode[]): Promise<LockState> {
        const rival = this.claims.rivalOn(nodes);
        try {
            const holder = await records.lockHolder();
            if (holder) {
                // A rival that has the key waits for our claims to go. If the key is ours, we no longer need them.
                this.claims.dropUnawaited();
                if (holder.lease !== this.lease) return { waitingFor: `it is held by ${holder.value}` };
                if (rival) return { waitingFor: rival };
                return (await this.claims.clearExpired(nodes)) ? "acquired" : "held";
            }
            // A full database grants no lease, to us or to any other run, and its repair must not wait for one.
            if (alarmed) return await this.holdClaims(nodes, "etcd grants no lock while it has an alarm");
            // A run that holds a majority of the claims does not give way, or it would lose its turn just after
            // clearing an alarm.
            if (rival && !this.claims.hasMajorityOf(nodes)) {
                this.claims.dropUnawaited();
                return { waitingFor: rival };
            }

            await this.offer(admin, records);
            // Whether the offer won shows when the lock is confirmed, as it is before every step.
            return "acquired";
        } catch (error) {
            // Under a CORRUPT alarm etcd refuses reads as well.
            if (!REFUSALS.test(messageOf(error))) return { waitingFor: `asking for it failed: ${messageOf(error)}` };
            return this.holdClaims(nodes, `etcd refuses the lock (${messageOf(error)})`);
        }
    }

    async unlock(): Promise<void> {
        await Promise.all([this.claims.drop(), this.endLease()]);
    }

    private async offer(admin: Admin, records: Records): Promise<void> {
        this.lease = await admin.grantLease(TTL_SECONDS);
        this.renewal ??= setInterval(() => void this.renew(), RENEW_MS).unref();
        const holder = `process ${process.pid} on ${hostname()}, since ${new Date().toISOString()}`;
        await records.offerLock(holder, this.lease).catch(async (error: unknown) => {
            // The lock is offered again before every step, each time with a new lease, so refused ones would pile up.
            if (REFUSALS.test(messageOf(error))) await this.endLease();
            throw error;
        });
    }

    private async holdClaims(nodes: ClaimedNode[], refusal: string): Promise<LockState> {
        const drivers = await Promise.all(nodes.map(({ link }) => link.driver().catch(() => undefined)));
        if (nodes.length === 0 || drivers.some((driver) => driver && !driver.swapClaim)) {
            const lack = nodes.length === 0 ? "no voter is this stack's own" : "the nodes' driver has no `swapClaim`";
            if (!this.hasWarned)
                this.warn(`${refusal}, and ${lack}, so nothing keeps other runs out. Start none until this one ends.`);
            this.hasWarned = true;
            return "held";
        }
        const state = await this.claims.hold(nodes);
        return typeof state === "string" ? state : { waitingFor: `${refusal}, and ${state.waitingFor}` };
    }

    /** A failure is harmless, as the lease then expires. */
    private async endLease(): Promise<void> {
        clearInterval(this.renewal);
        const { lease } = this;
        [this.lease, this.renewal] = [undefined, undefined];
        if (lease === undefined) return;
        for (const voter of this.voters()) {
            try {
                await voter.revokeLease(lease);
                return;
            } catch (error) {
                if (messageOf(error).includes("lease not found")) return;
            }
        }
    }

    /** Renews through all voters at once, since one may be frozen. If the lease is lost, the next `hold` notices. */
    private async renew(): Promise<void> {
        const { lease } = this;
        if (lease !== undefined) await Promise.allSettled(this.voters().map((voter) => voter.renewLease(lease)));
    }
}
