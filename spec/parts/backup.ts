// The schemas of `backup`, `restore` and `recover`.
import * as v from "valibot";
import { digestOf } from "../../base/json";
import { LIMITS } from "../../base/limits";
import { between, fields, flag, plain, readBy, refusing, secretText, spelt, text, without } from "../checks";
import { toPath } from "./paths";
import { recoveryKey, restoreKey } from "../requests";
import { known } from "../unknown";

export const DEFAULT_KEEP = 14;

export const isInS3 = (from: string): boolean => from.startsWith("s3://");
export const requestKeyOf = (from: string, id: string | undefined): string => restoreKey(digestOf({ from, id }));

export function minutesOf(every: unknown): number | undefined {
    const [, count, unit] = /^([1-9]\d*)([mh])$/.exec(every === "1d" ? "24h" : String(every)) ?? [];
    if (!count || (unit === "m" ? 60 : 24) % Number(count) !== 0) return undefined;
    return Number(count) * (unit === "m" ? 1 : 60);
}

export const serverUrl = without(
    "@",
    "has a login in it. Leave that out.",
    text(/^https?:\/\/([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?\/?$/i, "an http or https URL with no path"),
);

const key = v.pipe(secretText, v.trim());
const bucket = fields(
    {
        bucket: text(/^[\w.-]{3,}$/, "a bucket's name alone"),
        prefix: text(/^(?!.*(\/\/|(^|\/)\.\.?(\/|$)))[\w./-]*$/, "a path of letters, digits, dots, dashes and slashes"),
        region: text(/^[\w-]+$/, "a region's name"),
        endpoint: serverUrl,
        forcePathStyle: flag,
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

/** Otherwise the AWS SDK uses the path whatever it is told, and the scheduled job would not. */
const fitsInHostName = ({ bucket, endpoint = "" }: S3Location): boolean =>
    /^[a-z\d][a-z\d-]{1,61}[a-z\d]$/.test(bucket) && !/\/\/(\[|[\d.]+(:|\/|$))/.test(endpoint);

const folder = text(/^(?!s3:\/\/)\P{Cc}+$/u, "a folder's path, or use `s3`");
const shape = fields({
    directory: spelt(folder, (given) => toPath("backup.directory", given)),
    s3,
    keep: between(1, LIMITS.keptSnapshots),
    every: plain(
        readBy(minutesOf, 'minutes that divide an hour or hours that divide a day, such as "15m", "6h" or "1d"'),
    ),
});
const usable = refusing(shape, ({ directory, s3, every }) => {
    if ((directory === undefined) === (s3 === undefined))
        return "needs one place to store snapshots. Pass either `directory` or `s3`.";
    if (every && !s3)
        return "`backup.every` runs on the nodes, which cannot reach a `directory` on the machine where Pulumi runs. Pass `s3` instead.";
    if (!s3 || !known(s3)) return false;
    if (s3.forcePathStyle === false && !fitsInHostName(s3))
        return "`backup.s3.forcePathStyle` is false, which puts the bucket into the host name. That needs an `endpoint` that is not an IP address, and a `bucket` of lower-case letters, digits and dashes. Change those, or leave `forcePathStyle` out.";
    if (!s3.accessKeyId !== !s3.secretAccessKey)
        return "`backup.s3` has half of a key. Pass both `accessKeyId` and `secretAccessKey`.";
    if (!every || (s3.accessKeyId && (s3.region ?? s3.endpoint))) return false;
    return "`backup.every` runs on the nodes, without your AWS settings. In `backup.s3`, pass `accessKeyId`, `secretAccessKey`, and a `region` or an `endpoint`.";
});
const store = spelt(usable, ({ keep = DEFAULT_KEEP, every, ...place }) => ({
    ...place,
    keep,
    ...(every !== undefined && { everyMinutes: every }),
}));
/** The `backup` argument, checked. It is a secret. */
export type Backup = v.InferOutput<typeof store>;

/** The text "false" comes from stack config, and `flag` refuses it with the cure for that. */
export const backup = v.lazy((given) =>
    given === false || (typeof given === "string" && /^false$/i.test(given.trim()))
        ? spelt(flag, () => undefined)
        : store,
);

const source = text(/^(s3:\/\/[\w.-]+\/.+|(?!\w+:\/\/)\P{Cc}+)$/u, "a file's path, or s3://bucket/key");
export const restore = spelt(
    fields({ from: source, id: text(/^\P{Cc}+$/u, "some text"), fromAnotherCluster: flag }, ["from"]),
    ({ from, ...rest }) => ({
        ...rest,
        /** Made from the path as it is written, so that a checkout in another folder does not make it a new request. */
        key: requestKeyOf(from, rest.id),
        from: isInS3(from) ? from : toPath("restore.from", from),
    }),
);

export const recover = spelt(text(/^\P{Cc}+$/u, 'a name for this recovery, such as "lost-quorum-1"'), recoveryKey);
