// Reads a few facts from an etcd database file. `etcdutl snapshot status` would read all of it, and lacks the raft index.
import { minorOf } from "../../base/versions";
import { readingBolt, type BoltFile, endsInHash } from "./bolt";

export interface DatabaseFacts {
    revision: bigint;
    /** The last raft entry that was applied to it. */
    appliedIndex: number;
    /** The minor version of etcd whose storage format it has, such as 6. */
    minor: number | undefined;
    /** A snapshot ends in its SHA-256, and a file that was copied from a data folder does not. */
    hasHash: boolean;
    auth: { isEnabled: boolean; users: string[]; roles: string[] };
    members: { name?: string; peerURLs?: string[] }[];
}

/** Throws unless the file is a complete etcd database. The message is worded to follow the file's name. */
export function readDatabaseFacts(path: string): Promise<DatabaseFacts> {
    return readingBolt(path, (file) => Promise.resolve(factsOf(file)));
}

/** Of a member's own file. If etcd has ended before it made its buckets, that is 0. */
export function readAppliedIndex(path: string): Promise<number> {
    return readingBolt(path, (file) => Promise.resolve(file.bucketNames().includes("meta") ? appliedIndexIn(file) : 0));
}

function appliedIndexIn(file: BoltFile): number {
    return Number(file.find("meta", "consistent_index")?.value.readBigUInt64BE(0) ?? 0n);
}

function factsOf(file: BoltFile): DatabaseFacts {
    const buckets = file.bucketNames();
    if (!buckets.includes("key") || !buckets.includes("meta"))
        throw new Error("is a database of something other than etcd");
    const keysIn = (name: string): string[] => file.allIn(name).map(({ key }) => key.toString());
    const version = file.find("meta", "storageVersion") ?? file.find("cluster", "clusterVersion");
    return {
        revision: file.find("key")?.key.readBigUInt64BE(0) ?? 0n,
        appliedIndex: appliedIndexIn(file),
        minor: version && minorOf(version.value.toString()),
        hasHash: endsInHash(file.size),
        auth: {
            isEnabled: file.find("auth", "authEnabled")?.value[0] === 1,
            users: keysIn("authUsers"),
            roles: keysIn("authRoles"),
        },
        members: file.allIn("members").map(({ value }) => JSON.parse(value.toString()) as DatabaseFacts["members"][0]),
    };
}
