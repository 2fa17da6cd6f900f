// A segment holds the changes of some revisions in a row. Its name and its content are a stored format, which
// docs/continuous-backup.md describes.
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import type { WatchEvent } from "../../etcd/client/watch";
import { NO_LEASE } from "../../etcd/database/records";
import { decrypt, encrypt, ENCRYPTED } from "../encryption";
import { compactTime, timeIn } from "../names";
import { Refusal } from "../refusal";

const FORMAT = 1;
const MARK = "pulumi-etcd-cluster";
const NAME = /^(\d{16})-(\d{8}T\d{9}Z)-(\d+)-([\da-f]{16})\.jsonl\.gz(\.age)?$/;

/** Times are in milliseconds since 1970. With no revision in it, `first` is one above `last`. */
export interface Span {
    first: number;
    last: number;
    /** No revision above `last` was written before this time. */
    until: number;
}

export interface Segment extends Span {
    name: string;
}

/** Keys and values are in base64. Ids of leases are in decimal. */
export type Change =
    | { type: "put"; key: string; value: string; create_revision: number; version: number; lease?: string }
    | { type: "delete"; key: string };

/** One transaction. It was committed between `after` and `by`, which are in ISO 8601. */
export interface Revision {
    revision: number;
    after: string;
    by: string;
    changes: Change[];
}

export interface Content {
    /** By its id, the seconds for which a lease was granted. One that had ended when the keeper asked is left out. */
    leases: Record<string, number>;
    revisions: Revision[];
}

export const sortKeyOf = (revision: number): string => String(revision).padStart(16, "0");

type Bytes = AsyncIterable<Buffer> | Buffer[];

async function checksumOf(bytes: Bytes): Promise<string> {
    const hash = createHash("sha256");
    for await (const chunk of bytes) hash.update(chunk);
    return hash.digest("hex").slice(0, 16);
}

export function parseSegmentName(name: string): Segment | undefined {
    const [, last, time = "", count] = NAME.exec(name) ?? [];
    if (last === undefined) return undefined;
    return { name, first: Number(last) - Number(count) + 1, last: Number(last), until: timeIn(time) };
}

/** Needs no key, since the checksum is of the bytes as they are stored. */
export const isIntact = async ({ name }: Segment, stored: Bytes): Promise<boolean> =>
    NAME.exec(name)?.[4] === (await checksumOf(stored));

/** Some of a revision's changes, as JSON with commas between them. */
export function changesTextOf(events: WatchEvent[]): string {
    const changes = events.map(({ isDelete, key, value, createRevision, version, lease }): Change => {
        if (isDelete) return { type: "delete", key: key.toString("base64") };
        return {
            type: "put",
            key: key.toString("base64"),
            value: value.toString("base64"),
            create_revision: createRevision,
            version,
            lease: lease === NO_LEASE ? undefined : lease,
        };
    });
    return JSON.stringify(changes).slice(1, -1);
}

/** A `Revision` as JSON. `parts` are from `changesTextOf`. */
export function lineOf(revision: number, seen: Record<"after" | "by", number>, parts: string[]): string {
    const [after, by] = [new Date(seen.after).toISOString(), new Date(seen.by).toISOString()];
    return `{"revision":${revision},"after":"${after}","by":"${by}","changes":[${parts.join()}]}`;
}

export interface Draft extends Span, Pick<Content, "leases"> {
    /** From `lineOf`. */
    lines: string[];
}

export async function encode(
    { first, last, until, leases, lines }: Draft,
    clusterId: string,
    recipients: string[] | undefined,
): Promise<{ name: string; stored: Buffer }> {
    const header = { [MARK]: "changes", format: FORMAT, cluster_id: clusterId, first, last, leases };
    const packed = await promisify(gzip)([JSON.stringify(header), ...lines, ""].join("\n"), { level: 1 });
    const stored = recipients ? await encrypt(packed, recipients) : packed;
    const name = [sortKeyOf(last), compactTime(until), lines.length, await checksumOf([stored])].join("-");
    return { name: `${name}.jsonl.gz${recipients ? ENCRYPTED : ""}`, stored };
}

/** An error completes a sentence that begins with the segment's name. */
export async function decode(segment: Segment, stored: Buffer, clusterId: string, keys?: string[]): Promise<Content> {
    if (!(await isIntact(segment, [stored]))) throw new Refusal("is damaged");
    const packed = segment.name.endsWith(ENCRYPTED) ? await decrypt(stored, keys) : stored;
    const [head = "", ...lines] = (await promisify(gunzip)(packed)).toString().trimEnd().split("\n");
    const header = JSON.parse(head) as Pick<Content, "leases"> & { format: number; cluster_id: string };
    if (header.format > FORMAT) throw new Refusal("is from a newer pulumi-etcd-cluster. Install that release");
    const revisions = lines.map((line) => JSON.parse(line) as Revision);
    const isAsNamed =
        revisions.length === segment.last - segment.first + 1 &&
        revisions.every(({ revision }, index) => revision === segment.first + index);
    if (!isAsNamed || header.cluster_id !== clusterId) throw new Refusal("does not hold what its name says");
    return { leases: header.leases, revisions };
}
