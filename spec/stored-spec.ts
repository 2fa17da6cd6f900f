// The spec as etcd keeps it, for whoever has no state to read. It is a stored format, and holds no secret.
import { fingerprintOf } from "../etcd/pki/pki";
import type { Arguments } from "./arguments";
import type { Backup } from "./parts/backup";
import type { Spec } from "./spec";

type Copied = "slug" | "stack" | "version" | "settings" | "timeouts" | "authorities" | "leaves";
type Optional = "auth" | "downgradeTo" | "defragmentAboveMiB" | "pruneAfterMs";

export interface StoredSpec extends Pick<Arguments, Copied | Optional> {
    /** One higher for each converging run that has changed anything. */
    generation: number;
    /** False while that run is under way, and after it has failed. */
    hasEnded: boolean;
    /** A destroy has begun. Only a converging run takes that back. */
    isTombstone?: boolean;
    /** The ids of the wanted nodes. Their descriptions are among the records. */
    nodes: string[];
    /** Of the CAs, in the order of `authorities`. */
    fingerprints: string[];
    /** The store, without its keys. */
    backup?: Partial<Record<"directory" | "bucket" | "prefix", string>> &
        Partial<Pick<Backup, "keep" | "everyMinutes" | "retain" | "continuous" | "encryptTo">>;
}

/** It names each field that it copies, so a new argument stays out of etcd until it is known to hold no secret. */
export function storedSpecOf(spec: Spec, generation: number, hasEnded: boolean): StoredSpec {
    const { slug, stack, version, settings, timeouts, authorities, leaves, backup } = spec;
    const { auth, downgradeTo, defragmentAboveMiB, pruneAfterMs } = spec;
    return {
        generation,
        hasEnded,
        slug,
        stack,
        version,
        settings,
        timeouts,
        authorities,
        leaves,
        auth,
        downgradeTo,
        defragmentAboveMiB,
        pruneAfterMs,
        nodes: spec.nodes.map(({ id }) => id),
        fingerprints: spec.identity.pki?.authorities.map(fingerprintOf) ?? [],
        backup: backup && {
            directory: backup.directory,
            bucket: backup.s3?.bucket,
            prefix: backup.s3?.prefix,
            keep: backup.keep,
            everyMinutes: backup.everyMinutes,
            retain: backup.retain,
            continuous: backup.continuous,
            encryptTo: backup.encryptTo,
        },
    };
}
