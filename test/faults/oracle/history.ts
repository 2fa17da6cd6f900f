// Concurrent clients of one key, and the check of what they saw.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Etcd3 } from "etcd3";
import type { Random } from "../../simulation/random";
import { connect, type Credentials } from "../../support/clients/client";

export interface Operation {
    kind: "read" | "write" | "swap";
    expected?: string;
    value?: string;
    found?: string;
    began: number;
    /** Both are left out where no answer came. */
    ended?: number;
    clusterId?: string;
}

const CLIENTS = 3;
/** While a run acts, and while Pulumi starts or waits, which is most of the time. */
const [BUSY_PACE_MS, IDLE_PACE_MS] = [40, 400];
const now = () => Math.round(performance.now() * 1000);

export class History {
    readonly operations: Operation[] = [];
    /** Its own, since the check begins with no value, and the cluster may hold an earlier history's. */
    private readonly key = Buffer.from(randomUUID());
    private readonly connections = new Map<string, Promise<Etcd3>>();
    private readonly loops: Promise<void>[];
    private running = true;
    private busyUntil = 0;

    constructor(
        private readonly urls: () => string[],
        private readonly credentials: Credentials,
        private readonly random: Random,
    ) {
        this.loops = Array.from({ length: CLIENTS }, (_, client) => this.work(client));
    }

    hurry() {
        this.busyUntil = performance.now() + 2 * IDLE_PACE_MS;
    }

    async stop() {
        this.running = false;
        await Promise.all(this.loops);
        for (const connection of this.connections.values()) (await connection).close();
    }

    private async work(client: number) {
        let last = "";
        for (let count = 0; this.running; count++) {
            const [url, kind] = [this.random.pick(this.urls()), this.random.pick(["read", "write", "swap"] as const)];
            if (url) {
                if (!this.connections.has(url)) this.connections.set(url, connect(url, this.credentials, 2000));
                const etcd = await this.connections.get(url)!;
                const operation: Operation = { kind, began: now() };
                if (kind !== "read") Object.assign(operation, { value: `${client}.${count}`, expected: last });
                this.operations.push(operation);
                await send(etcd, this.key, operation).then(
                    ({ clusterId, found }) => {
                        Object.assign(operation, { clusterId, found, ended: now() });
                        last = kind === "write" || (kind === "swap" && found === last) ? operation.value! : found;
                    },
                    () => {},
                );
            }
            await sleep(performance.now() < this.busyUntil ? BUSY_PACE_MS : IDLE_PACE_MS);
        }
    }
}

/** A swap that fails tells what it found, so no value can take effect unseen. */
async function send({ kv }: Etcd3, key: Buffer, { kind, value = "", expected = "" }: Operation) {
    const read = { request_range: { key } };
    const write = { request_put: { key, value: Buffer.from(value) } };
    const condition = expected
        ? { key, target: "Value" as const, result: "Equal" as const, value: Buffer.from(expected) }
        : { key, target: "Create" as const, result: "Equal" as const, create_revision: 0 };
    const requests = {
        read: { success: [read] },
        write: { success: [write] },
        swap: { compare: [condition], success: [read, write], failure: [read] },
    };
    const { header, responses } = await kv.txn(requests[kind]);
    return { clusterId: header.cluster_id, found: String(responses[0].response_range?.kvs[0]?.value ?? "") };
}

/** A restore begins a new cluster, with no key. `restores` is how many may have been made. */
export function violationsIn(operations: Operation[], restores: number) {
    const answered = operations.filter(({ ended }) => ended).sort((a, b) => a.ended! - b.ended!);
    const clusters = [...new Set(answered.map(({ clusterId }) => clusterId))];
    const violations = clusters.length > restores + 1 ? [`${clusters.length} clusters answered`] : [];
    for (const [index, id] of clusters.entries()) {
        const own = answered.filter(({ clusterId }) => clusterId === id);
        const successor = answered.find(({ clusterId }) => clusterId === clusters[index + 1]);
        if (successor && own.some(({ began }) => began > successor.ended!))
            violations.push("two clusters answered at once");
        // A swap with no answer may have built on another. Leaving the rest out changes no verdict, and keeps the search small.
        const seen = new Set(own.map(({ found }) => found));
        const unanswered = operations.filter(({ ended, kind }) => !ended && kind !== "read").reverse();
        const mayCount = unanswered.filter(({ value, expected }) => seen.has(value) && seen.add(expected));
        const input = JSON.stringify([...own, ...mayCount]);
        const { status, stdout, error } = spawnSync("linearizable", { input, encoding: "utf8" });
        if (status !== 0) violations.push(`the history is not linearizable: ${error?.message ?? stdout}`);
    }
    return violations;
}
