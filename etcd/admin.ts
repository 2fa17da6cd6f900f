import { noop } from "cockatiel";
import { Etcd3, type ILeaseKeepAliveResponse } from "etcd3";
import { SERVER_NAME, type Pki } from "./pki";

/** Ids are in hex throughout, as etcdctl and etcd's logs print them. */
export interface MemberInfo {
    id: string;
    /** Empty until the member has first started. */
    name: string;
    peerUrls: string[];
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
    /** Every alarm of the cluster, whichever member raised it. */
    alarms: { type: string; memberId: string }[];
}

export interface Entry {
    key: string;
    value: string;
    lease: string;
}

/** Long enough for an election, short enough that a frozen member does not hold up an observation. */
const CALL_DEADLINE_MS = 3000;

const hex = (decimal: string): string => BigInt(decimal).toString(16);
const decimal = (id: string): string => BigInt(`0x${id}`).toString();

/** The calls we make on one member. Each is sent once, with a deadline; what a failure means is the caller's to decide. */
export class Admin {
    private readonly client: Etcd3;

    constructor(address: string, pki: Pki | undefined) {
        this.client = new Etcd3({
            hosts: address,
            credentials: pki && {
                rootCertificate: Buffer.from(pki.clientCa.cert),
                certChain: Buffer.from(pki.admin.cert),
                privateKey: Buffer.from(pki.admin.key),
            },
            // By default etcd3 sends a failed call again, membership changes included, and never gives up on a reply.
            faultHandling: { global: noop, host: () => noop },
            defaultCallOptions: () => ({ deadline: Date.now() + CALL_DEADLINE_MS }),
            grpcOptions: {
                "grpc.enable_http_proxy": 0,
                "grpc.use_local_subchannel_pool": 1,
                ...(pki && { "grpc.ssl_target_name_override": SERVER_NAME, "grpc.default_authority": SERVER_NAME }),
            },
        });
    }

    /** Answered from the member's own state, with or without a quorum. */
    async status(): Promise<MemberStatus> {
        const status = await this.client.maintenance.status();
        return {
            clusterId: hex(status.header.cluster_id),
            memberId: hex(status.header.member_id),
            version: status.version,
            isLearner: status.isLearner,
            leaderId: status.leader === "0" ? undefined : hex(status.leader),
            raftIndex: BigInt(status.raftIndex),
            appliedIndex: BigInt(status.raftAppliedIndex),
            alarms: status.errors.flatMap((error) => {
                const [, member = "0", type] = /(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w+)/.exec(error) ?? [];
                return type ? [{ type, memberId: hex(member) }] : [];
            }),
        };
    }

    /** Linearizable: an answer proves that this member is a voter, has a quorum and is up to date. */
    async members(): Promise<MemberInfo[]> {
        const { members } = await this.client.cluster.memberList({ linearizable: true });
        return members.map(({ ID, name, peerURLs, isLearner }) => ({
            id: hex(ID),
            name,
            peerUrls: peerURLs,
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

    /** Only the leader takes this call. */
    async moveLeader(memberId: string): Promise<void> {
        await this.client.maintenance.moveLeader({ targetID: decimal(memberId) });
    }

    /** Listing alarms goes through raft, writes no key, and works on a full database. */
    async commitEmptyEntry(): Promise<void> {
        await this.client.maintenance.alarm({ action: "Get" });
    }

    async entriesUnder(prefix: string, { serializable = false } = {}): Promise<Entry[]> {
        const key = Buffer.from(prefix);
        const { kvs } = await this.client.kv.range({ key, range_end: Buffer.from([...key, 0xff]), serializable });
        return kvs.map((entry) => ({ key: entry.key.toString(), value: entry.value.toString(), lease: entry.lease }));
    }

    async put(key: string, value: string): Promise<void> {
        await this.client.kv.put({ key: Buffer.from(key), value: Buffer.from(value) });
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
        return (await this.client.leaseClient.leaseGrant({ TTL: ttlSeconds })).ID;
    }

    async renewLease(lease: string): Promise<void> {
        const stream = await this.client.leaseClient.leaseKeepAlive({ deadline: Date.now() + CALL_DEADLINE_MS });
        await new Promise<ILeaseKeepAliveResponse>((resolve, reject) => {
            stream.on("data", resolve).on("error", reject);
            stream.write({ ID: lease });
        }).finally(() => {
            stream.cancel();
        });
    }

    async revokeLease(lease: string): Promise<void> {
        await this.client.leaseClient.leaseRevoke({ ID: lease });
    }

    close(): void {
        this.client.close();
    }
}
