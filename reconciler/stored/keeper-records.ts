// What keepers write to etcd. A keeper cannot sign, so these name no code and no file, and are checked as they are read.
import * as v from "valibot";
import { REPAIRS } from "../../spec/parts/keeper";

/** They are printed on terminals. */
const TEXT = v.pipe(
    v.string(),
    v.transform((text) => text.replace(/(?!\n)\p{Cc}/gu, " ")),
);
const TIME = v.pipe(v.string(), v.isoTimestamp());
const REPAIR = v.picklist(REPAIRS);

/** The tries of one repair of one node, none of which has succeeded. They count for one generation of the spec. */
const ATTEMPT = v.object({ kind: REPAIR, node: v.string(), generation: v.number(), count: v.number(), at: TIME });

const DEED = v.object({
    at: TIME,
    keeper: TEXT,
    repair: REPAIR,
    member: TEXT,
    /** With `left`, the keeper had to stand still before the repair had ended. */
    result: v.picklist(["done", "failed", "left"]),
    /** Why it was not done. */
    reason: v.optional(TEXT),
});

/** All keepers of a cluster share it. `deeds` are the last few, oldest first. */
const JOURNAL = v.object({ attempts: v.array(ATTEMPT), deeds: v.array(DEED) });

const BACKUP = v.object({
    /** When the keeper started. Of several that work, the one that started last backs up. */
    since: TIME,
    /** The name of a snapshot that it has taken with its present settings. */
    proof: v.optional(TEXT),
    fault: v.optional(TEXT),
});

/** A keeper that runs. Its key is on a lease. */
const PRESENCE = v.object({
    name: TEXT,
    host: TEXT,
    revision: v.optional(TEXT),
    state: TEXT,
    message: TEXT,
    /** What is wrong with the keeper itself. */
    faults: v.array(TEXT),
    backup: v.optional(BACKUP),
});

export type Attempt = v.InferOutput<typeof ATTEMPT>;
export type Deed = v.InferOutput<typeof DEED>;
export type Journal = v.InferOutput<typeof JOURNAL>;
export type BackupPresence = v.InferOutput<typeof BACKUP>;
export type Presence = v.InferOutput<typeof PRESENCE>;

export const journalIn = (value: unknown): Journal => v.parse(v.fallback(JOURNAL, { attempts: [], deeds: [] }), value);

export function presenceIn(value: unknown): Presence | undefined {
    const { success, output } = v.safeParse(PRESENCE, value);
    return success ? output : undefined;
}
