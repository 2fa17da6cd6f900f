// The fields that we read from three replies: Status, which has grown since etcd3 copied its definition; HashKV,
// which etcd3 cannot call; and Snapshot.
import { parse } from "protobufjs";

const { root } = parse(`
    syntax = "proto3";
    message Header { uint64 clusterId = 1; uint64 memberId = 2; int64 revision = 3; }
    message Downgrade { bool enabled = 1; string targetVersion = 2; }
    message StatusReply {
        Header header = 1; string version = 2; int64 dbSize = 3; uint64 leader = 4; uint64 raftIndex = 5;
        uint64 raftAppliedIndex = 7; repeated string errors = 8; int64 dbSizeInUse = 9; bool isLearner = 10;
        string storageVersion = 11; int64 dbSizeQuota = 12; Downgrade downgradeInfo = 13;
    }
    message SnapshotReply { bytes blob = 3; }
    message HashRequest { int64 revision = 1; }
    message HashReply { uint32 hash = 2; int64 compactRevision = 3; }`);

/** 64-bit fields are decimal text. */
interface Replies {
    StatusReply: Record<"version" | "dbSize" | "leader" | "raftIndex" | "raftAppliedIndex" | "dbSizeInUse", string> & {
        header: Record<"clusterId" | "memberId" | "revision", string>;
        errors: string[];
        isLearner: boolean;
        storageVersion: string;
        dbSizeQuota: string;
        downgradeInfo: { enabled: boolean; targetVersion: string } | null;
    };
    SnapshotReply: { blob: Buffer };
    HashReply: { hash: number; compactRevision: string };
}

export function decode<Name extends keyof Replies>(name: Name, bytes: Uint8Array): Replies[Name] {
    const type = root.lookupType(name);
    return type.toObject(type.decode(bytes), { longs: String, defaults: true }) as Replies[Name];
}

export function hashRequest(revision: string): Uint8Array {
    const type = root.lookupType("HashRequest");
    return type.encode(type.fromObject({ revision })).finish();
}
