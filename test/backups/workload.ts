// Random puts, deletes, transactions and leases.
import type { Etcd3, IRequestOp } from "etcd3";
import type { Random } from "../simulation/random";

export class Workload {
    /** By id, the seconds of each lease that outlasts the test. */
    readonly longLeases = new Map<string, number>();
    private leases: string[] = [];

    constructor(
        private readonly etcd: Etcd3,
        private readonly random: Random,
    ) {}

    async run(steps: number) {
        for (let step = 0; step < steps; step++) {
            await this.step().catch((error) => {
                if (!String(error).includes("lease not found")) throw error;
            });
        }
    }

    private async step() {
        const { etcd, random } = this;
        const roll = random.below(100);
        if (roll < 55) await etcd.kv.put(this.put(this.key()));
        else if (roll < 68) await etcd.kv.deleteRange({ key: this.key() });
        else if (roll < 70) await etcd.delete().prefix(`/w/${random.below(8)}/`);
        else if (roll < 92) {
            const keys = new Map(
                Array.from({ length: 2 + random.below(12) }, () => this.key()).map((key) => [key.toString("hex"), key]),
            );
            const success = [...keys.values()].map((key): IRequestOp =>
                random.chance(0.7) ? { request_put: this.put(key) } : { request_delete_range: { key } },
            );
            await etcd.kv.txn({ success });
        } else if (roll < 98) {
            const kind = random.pick(["long", "short", "revoked"]);
            const TTL = kind === "short" ? 2 : 3000 + random.below(1000);
            // A client may choose the id, and a negative one sorts last.
            const ID = random.chance(0.2) ? String(-1 - random.below(2 ** 40)) : undefined;
            const { ID: id } = await etcd.leaseClient.leaseGrant({ TTL, ID });
            this.leases = [...this.leases.slice(-8), id];
            if (kind === "long") this.longLeases.set(id, TTL);
        } else {
            const ID = this.leases.find((id) => !this.longLeases.has(id));
            this.leases = this.leases.filter((id) => id !== ID);
            if (ID) await etcd.leaseClient.leaseRevoke({ ID });
        }
    }

    /** Some are no UTF-8. */
    private key() {
        const { random } = this;
        return Buffer.from(`/w/${random.below(8)}/${random.pick(["", "\xff\0", "\n"])}${random.below(40)}`, "latin1");
    }

    private put(key: Buffer) {
        const { random } = this;
        const value = Buffer.alloc(random.chance(0.03) ? random.below(20_000) : random.below(60), random.below(256));
        return {
            key,
            value,
            lease: this.leases.length > 0 && random.chance(0.25) ? random.pick(this.leases) : undefined,
        };
    }
}
