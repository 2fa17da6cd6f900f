// Shows in etcd that a keeper runs, and in what state. It writes only when that changes, so the revision stays still.
import { randomBytes } from "node:crypto";
import type { Presence } from "../reconciler/stored/keeper-records";
import type { Lookout } from "./lookout";

const TTL_SECONDS = 20;
const RENEW_MS = 5000;

export class PresenceKey {
    private readonly instance = randomBytes(6).toString("hex");
    private presence: Presence | undefined;
    private lease: string | undefined;
    private sending: Promise<unknown> = Promise.resolve();
    private isSending = false;
    private readonly timer = setInterval(() => {
        if (!this.isSending) this.send();
    }, RENEW_MS).unref();

    constructor(private readonly lookout: Lookout) {}

    show(presence: Presence): void {
        const isNew = JSON.stringify(presence) !== JSON.stringify(this.presence);
        this.presence = presence;
        if (isNew) this.send();
    }

    async close(): Promise<void> {
        clearInterval(this.timer);
        this.presence = undefined;
        await this.sending;
        const { lease } = this;
        if (lease) await this.lookout.ask((_records, voter) => voter.revokeLease(lease));
    }

    private send(): void {
        this.sending = this.sending.then(async () => {
            this.isSending = true;
            await this.lookout.ask(async (records, voter) => {
                const value = JSON.stringify(this.presence) as string | undefined;
                if (!value) return;
                const key = records.presenceKeyOf(this.instance);
                const [stored] = await voter.entriesUnder(key);
                if (stored) await voter.renewLease(stored.lease);
                this.lease = stored?.lease ?? (await voter.grantLease(TTL_SECONDS));
                if (stored?.value !== value) await voter.put(key, value, this.lease);
            });
            this.isSending = false;
        });
    }
}
