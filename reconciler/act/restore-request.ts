// Decides whether the spec's `restore` is one that has yet to run.
import { basename, relative } from "node:path";
import { digestOfSource } from "../../backups/source";
import { messageOf } from "../../base/errors";
import { digestOf } from "../../base/json";
import { quotaOf, withDefaults } from "../../etcd/config/defaults";
import { hasRestored } from "../../planner/facts/lineage";
import type { Arguments, SecretArguments } from "../../spec/arguments";
import { isInS3, requestKeyOf } from "../../spec/parts/backup";
import { partsOfRestoreKey, restoreKey } from "../../spec/requests";
import type { Status } from "../../spec/status";
import type { Context } from "../context";

type Asked = NonNullable<SecretArguments["restore"]>;

export interface RestoreRequest extends Asked {
    /** Why the snapshot could not be read. Its content may have been restored already, so the request must not run. */
    unreadable?: string;
    spellings?: string[];
}

export interface Verdict {
    /** Undefined if there is no request that has yet to run. */
    request?: RestoreRequest;
    /** A warning for a request that is new in the spec, but does nothing. */
    notice?: string;
    /** A key for the status to list as spent. */
    spent?: string;
}

/** Goes into the name of a destroy's snapshot, so that the next cluster can tell that its request is an old one. */
export const noteOf = ({ from, id }: Asked): string => `r${digestOf({ from: basename(from), id }).slice(0, 8)}`;

export async function judgeRestore(
    { restore, backup, settings, version }: Arguments,
    { clusterId, lineage = [], spent = [], applied }: Status,
    { snapshotDigests = new Map() }: Context,
): Promise<Verdict> {
    if (!restore) return {};
    const spellings = spellingsOf(restore);
    const isLeftIn = clusterId !== undefined && spellings.includes(applied?.restore?.key ?? "");
    // A key of format 1 lacks the content's digest. The first run that finds its request still in the spec adds that.
    const bare = lineage.find((key) => spellings.includes(key) && !spent.some((other) => other.startsWith(`${key}:`)));
    if (isLeftIn && !bare) return {};
    const notice = `\`restore\` does nothing, since ${restore.from} has been restored already. To restore it again, set \`restore.id\` to a new value.`;
    if (bare && !isLeftIn) return { notice };

    const source = { from: restore.from, backup, limit: quotaOf(withDefaults(settings, version)) };
    const reading =
        snapshotDigests.get(source.from) ??
        digestOfSource(source).catch((error: unknown) => new Error(messageOf(error)));
    snapshotDigests.set(source.from, reading);
    const digest = await reading;
    const content = digest instanceof Error ? undefined : digestOf({ digest, id: restore.id });
    const key = restoreKey(partsOfRestoreKey(bare ?? restore.key).request ?? "", content);
    if (bare) return { spent: content && key };
    if (content && hasRestored(key, [...lineage, ...spent], [...lineage, ...spent])) return { notice };
    const unreadable = digest instanceof Error ? digest.message : undefined;
    return { request: { ...restore, key, unreadable, spellings: applied ? undefined : spellings } };
}

/** The keys that this request would have in each way of writing its path. */
function spellingsOf({ key, from, id }: Asked): string[] {
    const near = relative(process.cwd(), from);
    return isInS3(from) ? [key] : [key, ...[from, near, `./${near}`].map((path) => requestKeyOf(path, id))];
}
