// The schemas of `backup`, `restore` and `recover`.
import * as v from "valibot";
import { LIMITS } from "../../base/limits";
import { between, fields, flag, plain, readBy, refusing, secretText, spelt, text, gaplessList } from "../checks";
import { known, UNKNOWN } from "../unknown";
import { toPath, serverUrl } from "./paths";
import { recipients } from "./recipients";
import { parseAge } from "./durations";

export const DEFAULT_KEEP = 14;
/** With `continuous` and no `every`. */
const USUAL_MINUTES = 360;

export function minutesOf(every: unknown): number | undefined {
    const [, count, unit] = /^([1-9]\d*)([mh])$/.exec(every === "1d" ? "24h" : String(every)) ?? [];
    if (!count || (unit === "m" ? 60 : 24) % Number(count) !== 0) return undefined;
    return Number(count) * (unit === "m" ? 1 : 60);
}

const key = v.pipe(secretText, v.trim());
const bucket = fields(
    {
        bucket: text(/^[\w.-]{3,}$/, "a bucket's name alone"),
        prefix: text(/^(?!.*(\/\/|(^|\/)\.\.?(\/|$)))[\w./-]*$/, "a path of letters, digits, dots, dashes and slashes"),
        region: text(/^[\w-]+$/, "a region's name"),
        endpoint: serverUrl,
        forcePathStyle: flag,
        kmsKeyId: text(/^[\w:/-]+$/, "a KMS key's id, ARN or alias"),
        accessKeyId: key,
        secretAccessKey: key,
    },
    ["bucket"],
);
const s3 = spelt(bucket, ({ prefix = "", ...rest }) => ({
    ...rest,
    /** Empty, or ending in a slash. */
    prefix: prefix.replace(/^\//, "").replace(/([^/])$/, "$1/"),
}));
export type S3Location = v.InferOutput<typeof s3>;

/**
 * Whether the bucket can go into the host name. If it cannot, the AWS SDK ignores `forcePathStyle: false`, but the
 * scheduled job does not.
 */
const fitsInHostName = ({ bucket, endpoint = "" }: S3Location): boolean =>
    /^[a-z\d][a-z\d-]{1,61}[a-z\d]$/.test(bucket) && !/\/\/(\[|[\d.]+(:|\/|$))/.test(endpoint);

const folder = text(/^(?!s3:\/\/)\P{Cc}+$/u, "a folder's path, or use `s3`");
const age = readBy(
    (given) => parseAge(given, 60_000),
    'a duration of at least "1m" with its unit, such as "1h" or "30d"',
);
const retentionRule = spelt(
    refusing(
        fields({ every: plain(age), for: plain(age) }, ["every", "for"]),
        (rule) => rule.for < rule.every && "has a `for` that is shorter than its `every`. Swap them.",
    ),
    (rule) => ({ everyMs: rule.every, forMs: rule.for }),
);
const shape = fields({
    retain: plain(gaplessList(plain(retentionRule), LIMITS.retentionRules)),
    continuous: plain(flag),
    outsideKeeper: plain(flag),
    encryptTo: recipients,
    kitTo: recipients,
    directory: spelt(folder, (given) => toPath("backup.directory", given)),
    s3,
    keep: between(1, LIMITS.keptSnapshots),
    every: plain(
        readBy(minutesOf, 'minutes that divide an hour or hours that divide a day, such as "15m", "6h" or "1d"'),
    ),
});
const usable = refusing(shape, ({ directory, s3, every, continuous, retain }) => {
    if ((directory === undefined) === (s3 === undefined))
        return "needs one place to store snapshots. Pass either `directory` or `s3`.";
    if (retain?.length && !every && !continuous)
        return "`backup.retain` is for scheduled snapshots. Pass `backup.every` too.";
    if (!s3 || !known(s3)) return false;
    if (s3.forcePathStyle === false && !fitsInHostName(s3))
        return "`backup.s3.forcePathStyle` is false, which puts the bucket into the host name. That needs an `endpoint` that is not an IP address, and a `bucket` of lower-case letters, digits and dashes. Change those, or leave `forcePathStyle` out.";
    if (!s3.accessKeyId !== !s3.secretAccessKey)
        return "`backup.s3` has half of a key. Pass both `accessKeyId` and `secretAccessKey`.";
    if (!(every ?? continuous) || (s3.region ?? s3.endpoint)) return false;
    return "Scheduled backups run elsewhere, without your AWS settings. In `backup.s3`, pass a `region` or an `endpoint`.";
});
const store = spelt(usable, ({ keep = DEFAULT_KEEP, every, ...place }) => ({
    ...place,
    keep,
    ...((every !== undefined || place.continuous) && { everyMinutes: every ?? USUAL_MINUTES }),
}));
/** The `backup` argument, checked. It is a secret. */
export type Backup = v.InferOutput<typeof store>;

/**
 * Why this schedule needs a Keeper, and the change that would let the nodes run it instead. A part that is not known
 * yet passes.
 */
export function whyOnlyKeeper(backup: Backup): { cause: string; cure: string } | undefined {
    const { s3, retain } = backup;
    const [own] = (["continuous", "encryptTo"] as const).filter((name) => backup[name]);
    const name = own ?? (retain?.length ? "retain" : undefined);
    if (name) return { cause: `A schedule with \`backup.${name}\``, cure: `leave \`${name}\` out` };
    if (!s3) return { cause: "A schedule with `backup.directory`", cure: "pass `s3` instead" };
    if ((s3 as unknown) === UNKNOWN || s3.accessKeyId) return undefined;
    return { cause: "A schedule with no keys in `backup.s3`", cure: "pass `accessKeyId` and `secretAccessKey`" };
}

/** The text "false" comes from stack config, and `flag` refuses it with the cure for that. */
export const backup = v.lazy((given) =>
    given === false || (typeof given === "string" && /^false$/i.test(given.trim()))
        ? spelt(flag, () => undefined)
        : store,
);
