// How etcd lays out keys and leases in its database. The bucket `key` has an entry for each change, by its revision.
import { parse } from "protobufjs";
import type { Entry } from "./bolt";

export const KEY_VALUE_PROTO = `
    message KeyValue {
        bytes key = 1; int64 createRevision = 2; int64 modRevision = 3; int64 version = 4; bytes value = 5; int64 lease = 6;
    }`;
const { root } = parse(`
    syntax = "proto3";
    ${KEY_VALUE_PROTO}
    message Lease { int64 id = 1; int64 ttl = 2; }`);
const [KEY_VALUE, LEASE] = [root.lookupType("KeyValue"), root.lookupType("Lease")];

/** The length of an entry's key. That of a delete has one byte more. */
const REVISION_BYTES = 17;
export const NO_LEASE = "0";

export interface KeyValue {
    key: Buffer;
    value: Buffer;
    /** In decimal. */
    lease: string;
    createRevision: number;
    modRevision: number;
    version: number;
}

/** A key as protobufjs or etcd3 has read it. */
export type WireKeyValue = Record<"key" | "value", Uint8Array | number[]> &
    Record<"lease" | "createRevision" | "modRevision" | "version", { toString(): string }>;

const bufferOf = (bytes: Uint8Array | number[]): Buffer => (Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes));

export const keyValueOf = (wire: WireKeyValue): KeyValue => ({
    key: bufferOf(wire.key),
    value: bufferOf(wire.value),
    lease: wire.lease.toString(),
    createRevision: Number(wire.createRevision.toString()),
    modRevision: Number(wire.modRevision.toString()),
    version: Number(wire.version.toString()),
});

const decode = ({ value }: Entry): WireKeyValue => KEY_VALUE.decode(value) as unknown as WireKeyValue;

export const keyValueIn = (entry: Entry): KeyValue => keyValueOf(decode(entry));

/** Keys may hold any bytes. As latin1 they can be in a Set, and sort as etcd sorts them. */
export const nameIn = (entry: Entry): string => bufferOf(decode(entry).key).toString("latin1");

export const isDelete = ({ key }: Entry): boolean => key.length > REVISION_BYTES;

/** `index` is the change's place in its transaction. */
export function entryOfPut(put: KeyValue, index: number): Entry {
    const key = Buffer.allocUnsafe(REVISION_BYTES).fill("_");
    key.writeBigUInt64BE(BigInt(put.modRevision), 0);
    key.writeBigUInt64BE(BigInt(index), 9);
    return { key, value: bufferOf(KEY_VALUE.encode(put).finish()) };
}

export function entryOfLease(id: string, ttl: number): Entry {
    const key = Buffer.alloc(8);
    key.writeBigInt64BE(BigInt(id));
    return { key, value: bufferOf(LEASE.encode({ id, ttl }).finish()) };
}

export const leaseIdIn = ({ key }: Entry): string => String(key.readBigInt64BE(0));
