// The messages of a watch on every key. etcd3's own watcher hides compactions, and reconnects by itself.
import { parse } from "protobufjs";
import { keyValueOf, type KeyValue, type WireKeyValue, KEY_VALUE_PROTO } from "../database/records";

const { root } = parse(`
    syntax = "proto3";
    ${KEY_VALUE_PROTO}
    message Create { bytes key = 1; bytes rangeEnd = 2; int64 startRevision = 3; bool fragment = 8; }
    message Request { Create create = 1; }
    message Event { bool isDelete = 1; KeyValue kv = 2; }
    message Reply {
        bool canceled = 4; int64 compactRevision = 5; string cancelReason = 6; bool fragment = 7; repeated bytes events = 11;
    }`);

interface Reply {
    canceled: boolean;
    compactRevision: { toString(): string };
    cancelReason: string;
    fragment: boolean;
    events: Uint8Array[];
}

/** One message can hold 70,000 deletes, which as objects would take 80 MB. */
const EVENTS_AT_ONCE = 1000;

/** A delete has only its key and its revision. */
export type WatchEvent = KeyValue & { isDelete: boolean };

export interface WatchReply {
    events: WatchEvent[];
    /** The next reply may have more events of the last revision. */
    isFragment: boolean;
}

/** etcd no longer has the revision that was asked for. */
export class Compacted extends Error {}

export function watchRequest(startRevision: number): Uint8Array {
    // Without fragments, one reply may hold a thousand revisions of any size.
    const create = { key: Buffer.alloc(1), rangeEnd: Buffer.alloc(1), startRevision, fragment: true };
    return root.lookupType("Request").encode({ create }).finish();
}

/** It throws etcd's refusal at once, and decodes the events as they are read. */
export function repliesIn(bytes: Buffer): Iterable<WatchReply> {
    const reply = root.lookupType("Reply").decode(bytes) as unknown as Reply;
    const compactedAt = reply.compactRevision.toString();
    if (compactedAt !== "0") throw new Compacted(`etcd has compacted the revisions before ${compactedAt}`);
    if (reply.canceled) throw new Error(`etcd has ended the watch: ${reply.cancelReason}`);
    return partsOf(reply);
}

function* partsOf({ events, fragment }: Reply): Generator<WatchReply> {
    const event = root.lookupType("Event");
    do {
        const part = events.splice(0, EVENTS_AT_ONCE).map((each) => {
            const { isDelete, kv } = event.decode(each) as unknown as { isDelete: boolean; kv: WireKeyValue };
            return { ...keyValueOf(kv), isDelete };
        });
        yield { events: part, isFragment: fragment || events.length > 0 };
    } while (events.length > 0);
}
