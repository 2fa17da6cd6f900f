import { hostname } from "node:os";
import type { Admin } from "../etcd/admin";
import { messageOf } from "../etcd/errors";
import type { Records } from "./records";
import type { LockState } from "./world";

/** How long a killed run holds up the next. */
const TTL_SECONDS = 10;
const RENEW_MS = 2000;

/** A key on a lease, which is renewed by its id through whichever voters there are by then. */
export class Lock {
    private lease: string | undefined;
    private renewal: NodeJS.Timeout | undefined;

    constructor(private readonly voters: () => Admin[]) {}

    async hold(admin: Admin, records: Records, alarmed: boolean): Promise<LockState> {
        try {
            const holder = await records.lockHolder();
            if (holder) return holder.lease === this.lease ? "held" : { waitingFor: `it is held by ${holder.value}` };
            // A full database grants no lease, to us or to any other run, and its repair must not wait for one.
            if (alarmed) return "held";

            this.lease = await admin.grantLease(TTL_SECONDS);
            this.renewal ??= setInterval(() => void this.renew(), RENEW_MS).unref();
            await records.offerLock(
                `process ${process.pid} on ${hostname()}, since ${new Date().toISOString()}`,
                this.lease,
            );
            // Whether the offer won shows when the lock is confirmed, as it is before every step.
            return "acquired";
        } catch (error) {
            // Under a CORRUPT alarm etcd refuses reads as well.
            return alarmed && messageOf(error).includes("corrupt") ? "held" : { waitingFor: messageOf(error) };
        }
    }

    /** A failure is harmless, as the lease then expires. */
    async release(): Promise<void> {
        clearInterval(this.renewal);
        if (this.lease === undefined) return;
        for (const voter of this.voters()) {
            try {
                await voter.revokeLease(this.lease);
                return;
            } catch (error) {
                if (messageOf(error).includes("lease not found")) return;
            }
        }
    }

    /** Through all voters at once, since one may be frozen. If the lease is lost, the next confirmation sees it. */
    private async renew(): Promise<void> {
        const { lease } = this;
        if (lease !== undefined) await Promise.allSettled(this.voters().map((voter) => voter.renewLease(lease)));
    }
}
