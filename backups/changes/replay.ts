// Builds the database that etcd had at a revision, from a snapshot and the segments after it. It writes the file itself:
// through etcd's API each change would take a round trip, and each key would get new revisions.
import { open, rm } from "node:fs/promises";
import { messageOf } from "../../base/errors";
import { readingBolt, type BoltFile, type Entry } from "../../etcd/database/bolt";
import { writeBolt } from "../../etcd/database/bolt-writer";
import { readDatabaseFacts } from "../../etcd/database/facts";
import { entryOfLease, entryOfPut, leaseIdIn, nameIn, NO_LEASE } from "../../etcd/database/records";
import { requireOwnHash } from "../../etcd/database/snapshot";
import { parseName, isBase } from "../names";
import { storeHolding } from "../open-store";
import { Refusal } from "../refusal";
import { fetchSource, type Source } from "../source";
import { chainOf, rangeText } from "./chain";
import { ChangeLog } from "./change-log";
import type { Content } from "./segment";
import { Spool } from "./spool";

/** For a lease that had ended before the keeper could ask for its length. */
const UNKNOWN_TTL_SECONDS = 60;

/** Writes the database to `scratch`. An error completes a sentence that begins with the moment or the snapshot. */
export async function replay(source: Source, revision: number, scratch: string): Promise<string> {
    const name = parseName(source.from);
    if (!isBase(name)) throw new Refusal("is no snapshot that changes build on");
    const log = new ChangeLog(await storeHolding(source.from, source.backup), name);
    const { low } = name.revisions;
    const chain = chainOf(await log.list(low), { first: low + 1, last: revision });
    if (chain.gap) throw new Refusal(`needs ${rangeText(chain.gap)}, which ${log.location} lacks`);

    const [copy, spoolPath] = [`${scratch}.base`, `${scratch}.changes`];
    const spool = await open(spoolPath, "wx+", 0o600);
    try {
        const outcome = new LastChanges(new Spool(spool));
        for await (const content of log.read(chain, source.keys)) await outcome.addEarlier(content);
        const base = await fetchBase(source, copy, revision);
        await readingBolt(base, (file) => {
            const changed = { key: outcome.keysAfter(file), lease: [outcome.leasesAfter(file)] };
            const entriesOf = (bucket: string): AsyncIterable<Entry[]> | Entry[][] =>
                bucket === "key" || bucket === "lease" ? changed[bucket] : file.pagesOf(bucket);
            const buckets = file.bucketNames().map((bucket) => ({ name: bucket, entries: entriesOf(bucket) }));
            return writeBolt(scratch, file.pageSize, buckets);
        });
        return scratch;
    } finally {
        await spool.close();
        for (const path of [copy, spoolPath]) await rm(path, { force: true });
    }
}

async function fetchBase(source: Source, copy: string, revision: number): Promise<string> {
    try {
        const base = await fetchSource(source, copy);
        const facts = await readDatabaseFacts(base);
        if (facts.revision > revision) throw new Error("is newer than its name says");
        // etcdutl gets only the new file, and so cannot check this one.
        await requireOwnHash(base);
        return base;
    } catch (error) {
        throw new Refusal(
            `builds on ${source.from}, which ${messageOf(error)}. If that file is lost, pass an earlier scheduled ` +
                "snapshot in `restore.from`, or with --from",
        );
    }
}

/** The last change of each key. It is gathered from the newest change back, so values that were overwritten take no room. */
class LastChanges {
    /** The keys that have changed since the snapshot, as latin1 strings. */
    private readonly touched = new Set<string>();
    private readonly leases = new Set<string>();
    /** A segment may have the length of a lease that an earlier one uses. */
    private readonly lengths = new Map<string, number>();

    constructor(private readonly spool: Spool<Entry>) {}

    async addEarlier({ revisions, leases }: Content): Promise<void> {
        const entries: Entry[] = [];
        for (const { revision, changes } of revisions) {
            for (const [index, change] of [...changes.entries()].reverse()) {
                const key = Buffer.from(change.key, "base64");
                const name = key.toString("latin1");
                const isOverwritten = this.touched.has(name);
                this.touched.add(name);
                if (isOverwritten || change.type === "delete") continue;
                const { lease = NO_LEASE, version, create_revision: createRevision } = change;
                const value = Buffer.from(change.value, "base64");
                entries.push(entryOfPut({ key, value, lease, version, createRevision, modRevision: revision }, index));
                if (lease !== NO_LEASE) this.leases.add(lease);
            }
        }
        for (const [id, ttl] of Object.entries(leases)) if (!this.lengths.has(id)) this.lengths.set(id, ttl);
        await this.spool.append(entries.reverse());
    }

    async *keysAfter(base: BoltFile): AsyncGenerator<Entry[]> {
        for await (const page of base.pagesOf("key")) yield page.filter((entry) => !this.touched.has(nameIn(entry)));
        yield* this.spool.batches({ reversed: true });
    }

    /** etcd would never expire a key whose lease it does not have. */
    leasesAfter(base: BoltFile): Entry[] {
        const all = new Map(base.allIn("lease").map((entry) => [leaseIdIn(entry), entry]));
        for (const id of this.leases) {
            const ttl = this.lengths.get(id);
            if (ttl !== undefined || !all.has(id)) all.set(id, entryOfLease(id, ttl ?? UNKNOWN_TTL_SECONDS));
        }
        return [...all.values()].sort((a, b) => a.key.compare(b.key));
    }
}
