// Decides whether the spec's `restore` is one that has yet to run.
import { basename, relative } from "node:path";
import { findMoment, momentText } from "../../backups/changes/moment";
import { readKeys } from "../../backups/encryption";
import { parseName } from "../../backups/names";
import { digestOfSource, type Source } from "../../backups/source";
import { messageOf } from "../../base/errors";
import { digestOf } from "../../base/json";
import { quotaOf, withDefaults } from "../../etcd/config/defaults";
import { hasRestored } from "../../planner/facts/lineage";
import type { Arguments, SecretArguments } from "../../spec/arguments";
import { isInS3, requestKeyOf } from "../../spec/parts/restore";
import { partsOfRestoreKey, restoreKey } from "../../spec/requests";
import type { Identity } from "../../spec/spec";
import type { Status } from "../../spec/status";
import type { Context } from "../context";

type Asked = NonNullable<SecretArguments["restore"]>;

export interface RestoreRequest extends Asked {
    /** With `at`, the snapshot that the changes build on. */
    from: string;
    /** With `at`, the revision that it means, and that in words. */
    revision?: number;
    to?: string;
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
export const noteOf = ({ from = "", id, at }: Asked): string =>
    `r${digestOf({ from: basename(from), id, at }).slice(0, 8)}`;

/** How an error about the request's source begins. It goes on with "which". */
export const subjectOf = ({ from, at }: Asked): string =>
    at === undefined ? `\`restore.from\` is ${from ?? ""}` : `\`restore.at\` is ${at}`;

export async function sourceOf(
    { from, identity }: RestoreRequest,
    backup: Arguments["backup"],
    limit: number,
): Promise<Source> {
    return { from, backup, limit, keys: await readKeys(identity) };
}

export async function judgeRestore(
    asked: Arguments & { identity?: Pick<Identity, "token"> },
    { clusterId, lineage = [], spent = [], applied }: Status,
    { snapshotDigests = new Map() }: Context,
): Promise<Verdict> {
    const { restore } = asked;
    if (!restore) return {};
    const spellings = spellingsOf(restore);
    const isLeftIn = clusterId !== undefined && spellings.includes(applied?.restore?.key ?? "");
    // A key of format 1 lacks the content's digest. The first run that finds its request still in the spec adds that.
    const bare = lineage.find((key) => spellings.includes(key) && !spent.some((other) => other.startsWith(`${key}:`)));
    if (isLeftIn && !bare) return {};
    const notice = `\`restore\` does nothing, since ${restore.at ?? restore.from ?? ""} has been restored already. To restore it again, set \`restore.id\` to a new value.`;
    if (bare && !isLeftIn) return { notice };

    const { digest, ...found } = await lookUp(restore, { ...asked, clusterId }, snapshotDigests).catch(
        (error: unknown): Lookup => ({
            from: restore.from ?? "",
            unreadable: messageOf(error),
        }),
    );
    const content = digest && digestOf({ digest, id: restore.id });
    const key = restoreKey(partsOfRestoreKey(bare ?? restore.key).request ?? "", content);
    if (bare) return { spent: content && key };
    if (content && hasRestored(key, [...lineage, ...spent], [...lineage, ...spent])) return { notice };
    return { request: { ...restore, ...found, key, spellings: applied ? undefined : spellings } };
}

type Lookup = Pick<RestoreRequest, "from" | "revision" | "to" | "unreadable"> & { digest?: string };

async function lookUp(
    restore: Asked,
    {
        backup,
        settings,
        version,
        identity,
        clusterId,
    }: Arguments & { identity?: Pick<Identity, "token">; clusterId?: string },
    digests: NonNullable<Context["snapshotDigests"]>,
): Promise<Lookup> {
    const { from = "", at } = restore;
    const source = await sourceOf({ ...restore, from }, backup, quotaOf(withDefaults(settings, version)));
    if (at !== undefined) {
        const moment = await findMoment({ ...source, at, from: restore.from, token: identity?.token, clusterId });
        const digest = `${parseName(moment.from)?.clusterId ?? ""}@${moment.revision}`;
        return { from: moment.from, revision: moment.revision, to: momentText(moment), digest };
    }
    const reading = digests.get(from) ?? digestOfSource(source).catch((error: unknown) => new Error(messageOf(error)));
    digests.set(from, reading);
    const digest = await reading;
    if (digest instanceof Error) throw digest;
    return { from, digest };
}

/** The keys that this request would have in each way of writing its path. */
function spellingsOf({ key, from, id, at }: Asked): string[] {
    if (from === undefined || isInS3(from)) return [key];
    const near = relative(process.cwd(), from);
    return [key, ...[from, near, `./${near}`].map((path) => requestKeyOf(path, id, at))];
}
