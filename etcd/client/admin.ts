import { setTimeout as sleep } from "node:timers/promises";
import type { ILeaseKeepAliveResponse } from "etcd3";
import { Access } from "./access";
import { CALL_DEADLINE_MS, Connection, decimal, hex } from "./connection";
import { messageOf } from "../../base/errors";
import { Keyspace } from "./keyspace";
import { decode, hashRequest } from "./messages";
import type { Account, Login } from "./login";
import { checked } from "../database/snapshot";

const LARGEST_REQUEST_BYTES = 16 * 1024;

/** Ids are in hex throughout, as etcdctl and etcd's logs print them. */
export interface MemberInfo {
    id: string;
    /** Empty until the member has first started. */
    name: string;
    peerUrls: string[];
    clientUrls: string[];
    isLearner: boolean;
}

export interface MemberStatus {
    clusterId: string;
    memberId: string;
    version: string;
    isLearner: boolean;
    leaderId: string | undefined;
    raftIndex: bigint;
    appliedIndex: bigint;
    revision: bigint;
    /** The size of its database, in bytes. */
    size: number;
    sizeInUse: number;
    /** etcd reports these three from 3.6 on. */
    quota?: number;
    storageVersion?: string;
    downgradingTo?: string;
    /** Every alarm of the cluster, whichever member raised it. */
    alarms: { type: string; memberId: string }[];
}

export interface Entry {
    key: string;
    value: string;
    lease: string;
}

/** Whether the member's own limits have refused a request. They will until it restarts with other settings. */
export const isOverLimit = (error: unknown): boolean =>
    /too many operations|too large|larger than max/.test(messageOf(error));

/** The calls that we make on one member. The caller decides what a failure means. */
export class Admin {
    readonly access: Access;
    readonly keys: Keyspace;
    private readonly client: Connection;

    /** `host` is the name in the certificate of a member that is not ours. */
    constructor(address: string, login: Login, host?: string) {
        this.client = new Connection(address, login, host);
        this.keys = new Keyspace(this.client);
        this.access = new Access(this.client.auth);
    }

    /** The password that has worked. Undefined if etcd has asked for none. */
    get account(): Account | undefined {
        return this.client.token.account;
    }

    /**
     * Needs no password. A simple token ends in a raft index, which a member waits for. So a member that refuses one
     * from the far future at once has JWTs. False while auth is off.
     */
    async givesJwts(): Promise<boolean> {
        const refusal = this.client.rangeWithToken(`future.${2n ** 62n}`).then(() => "", messageOf);
        const answer = await Promise.race([refusal, sleep(CALL_DEADLINE_MS / 2, "")]);
        return answer.includes("invalid auth token");
    }

    /** Answered from the member's own state, with or without a quorum. */
    async status(): Promise<MemberStatus> {
        const status = decode("StatusReply", await this.client.callMaintenance("Status", new Uint8Array()));
        return {
            clusterId: hex(status.header.clusterId),
            memberId: hex(status.header.memberId),
            version: status.version,
            isLearner: status.isLearner,
            leaderId: status.leader === "0" ? undefined : hex(status.leader),
            raftIndex: BigInt(status.raftIndex),
            appliedIndex: BigInt(status.raftAppliedIndex),
            revision: BigInt(status.header.revision),
            size: Number(status.dbSize),
            sizeInUse: Number(status.dbSizeInUse),
            quota: Number(status.dbSizeQuota) || undefined,
            storageVersion: /^\d/.test(status.storageVersion) ? status.storageVersion : undefined,
            downgradingTo: status.downgradeInfo?.enabled ? status.downgradeInfo.targetVersion : undefined,
            alarms: status.errors.flatMap((error) => {
                const [, member = "0", type] = /(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w+)/.exec(error) ?? [];
                return type ? [{ type, memberId: hex(member) }] : [];
            }),
        };
    }

    /** Linearizable: an answer proves that this member is a voter, has a quorum and is up to date. */
    async members(): Promise<MemberInfo[]> {
        const { members } = await this.client.cluster.memberList({ linearizable: true });
        return members.map(({ ID, name, peerURLs, clientURLs, isLearner }) => ({
            id: hex(ID),
            name,
            peerUrls: peerURLs,
            clientUrls: clientURLs,
            isLearner,
        }));
    }

    async addLearner(peerUrl: string): Promise<void> {
        await this.client.cluster.memberAdd({ peerURLs: [peerUrl], isLearner: true });
    }

    async promote(memberId: string): Promise<void> {
        await this.client.cluster.memberPromote({ ID: decimal(memberId) });
    }

    async remove(memberId: string): Promise<void> {
        await this.client.cluster.memberRemove({ ID: decimal(memberId) });
    }

    /** Only the leader accepts this call. */
    async moveLeader(memberId: string): Promise<void> {
        await this.client.maintenance.moveLeader({ targetID: decimal(memberId) });
    }

    /** Listing alarms goes through raft, writes no key, and works on a full database. */
    async commitEmptyEntry(): Promise<void> {
        await this.client.maintenance.alarm({ action: "Get" });
    }

    async disarm({ type, memberId }: MemberStatus["alarms"][number]): Promise<void> {
        const alarm = type === "CORRUPT" ? "Corrupt" : "Nospace";
        await this.client.maintenance.alarm({ action: "Deactivate", memberID: decimal(memberId), alarm });
    }

    /** Returns when it is done. The member serves no requests meanwhile. */
    async defragment(deadlineMs: number): Promise<void> {
        const deadline = Date.now() + deadlineMs;
        // Wait for a running compaction, or its dead keys would be copied. This call fails once that compaction ends.
        await this.client.kv.compact({ revision: -1, physical: true }, { deadline }).catch((error: unknown) => {
            // Under a CORRUPT alarm the call fails at once, but then no compaction runs either.
            if (!/has been compacted|corrupt cluster/.test(messageOf(error))) throw error;
        });
        await this.client.maintenance.defragment({ deadline });
    }

    /** Two hashes can be compared only if `compactedAt` is the same. */
    async hashKeys(revision: bigint, deadlineMs: number): Promise<{ hash: string; compactedAt?: string }> {
        try {
            const reply = await this.client.callMaintenance("HashKV", hashRequest(String(revision)), deadlineMs);
            const { hash, compactRevision } = decode("HashReply", reply);
            return { hash: String(hash), compactedAt: compactRevision };
        } catch (error) {
            if (messageOf(error).includes("future revision")) return { hash: `none at revision ${revision}` };
            throw error;
        }
    }

    /** Works with or without a quorum. The stream throws before its end unless it matches etcd's hash. */
    snapshot(): AsyncIterable<Buffer> {
        return checked(blobsOf(this.client.streamMaintenance("Snapshot")));
    }

    /** etcd validates the target first. */
    async enableDowngrade(minor: string): Promise<void> {
        await this.client.maintenance.downgrade({ action: "Enable", version: minor });
    }

    async cancelDowngrade(): Promise<void> {
        await this.client.maintenance.downgrade({ action: "Cancel" }).catch((error: unknown) => {
            if (!messageOf(error).includes("no inflight downgrade")) throw error;
        });
    }

    async entriesUnder(prefix: string, { serializable = false } = {}): Promise<Entry[]> {
        const key = Buffer.from(prefix);
        const { kvs } = await this.client.kv.range({ key, range_end: Buffer.from([...key, 0xff]), serializable });
        return kvs.map((entry) => ({ key: entry.key.toString(), value: entry.value.toString(), lease: entry.lease }));
    }

    /** Throws if the member's limits would reject this package's largest transaction. Changes nothing. */
    async tryTransaction(): Promise<void> {
        const key = Buffer.from("/pulumi-etcd-cluster/".padEnd(LARGEST_REQUEST_BYTES / 2, "-"));
        await this.client.kv
            .txn({
                compare: [{ key, target: "Create", result: "Less", create_revision: 0 }],
                success: [{ request_delete_range: { key } }],
            })
            .catch((error: unknown) => {
                // Other failures, such as an alarm or an election, say nothing about the member's limits.
                if (isOverLimit(error)) throw error;
            });
    }

    async put(key: string, value: string, lease?: string): Promise<void> {
        await this.client.kv.put({ key: Buffer.from(key), value: Buffer.from(value), lease });
    }

    async delete(key: string): Promise<void> {
        await this.client.kv.deleteRange({ key: Buffer.from(key) });
    }

    async putIfAbsent({ key, value, lease }: Entry): Promise<void> {
        await this.client.kv.txn({
            compare: [{ key: Buffer.from(key), target: "Create", result: "Equal", create_revision: 0 }],
            success: [{ request_put: { key: Buffer.from(key), value: Buffer.from(value), lease } }],
        });
    }

    async grantLease(ttlSeconds: number): Promise<string> {
        return (await this.client.leases.leaseGrant({ TTL: ttlSeconds })).ID;
    }

    renewLease(lease: string): Promise<void> {
        return this.client.token.around(() => this.keepAlive(lease));
    }

    private async keepAlive(lease: string): Promise<void> {
        const stream = await this.client.leases.leaseKeepAlive({ deadline: Date.now() + CALL_DEADLINE_MS });
        await new Promise<ILeaseKeepAliveResponse>((resolve, reject) => {
            stream.on("data", resolve).on("error", reject);
            stream.on("end", () => {
                reject(new Error("the member gave no reply"));
            });
            stream.write({ ID: lease });
            // After a cancel, etcd3 would close the whole connection, and with it the calls that are just beginning.
            stream.end();
        });
    }

    async revokeLease(lease: string): Promise<void> {
        await this.client.leases.leaseRevoke({ ID: lease });
    }

    close(): void {
        this.client.close();
    }
}

async function* blobsOf(messages: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const message of messages) yield decode("SnapshotReply", message).blob;
}
