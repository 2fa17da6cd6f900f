// Checks `backup`, `restore`, `recover` and `adopt`.
import type { ClusterArgs } from "./args";
import { between, fields, listOf, must, oneOf, secretText, text, type Check } from "../checks";
import type { BackupArgs } from "./data-args";

export type DataArgs = Pick<ClusterArgs, "restore" | "recover" | "adopt"> & { backup?: BackupArgs };

const url: Check = (value, path) => {
    // The usual message would quote a password.
    if (typeof value === "string" && value.includes("@"))
        throw new Error(`\`${path}\` has a login in it. Leave that out.`);
    text(/^https?:\/\/([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?\/?$/i, "an http or https URL with no path")(value, path);
};
const label = text(/^\P{Cc}+$/u, "some text");
const ca: Check = (value, path) => {
    if (typeof value === "string" && value.includes("-----"))
        throw new Error(`\`${path}\` is PEM. Give \`{ cert, key }\`.`);
    fields({ cert: secretText, key: secretText, passphrase: secretText }, ["cert", "key"])(value, path);
};
const checkShape = fields({
    backup: fields({
        directory: text(/^(?!s3:\/\/)\P{Cc}+$/u, "a folder's path, or use `s3`"),
        s3: fields(
            {
                bucket: text(/^[\w.-]{3,}$/, "a bucket's name alone"),
                prefix: text(
                    /^(?!.*(\/\/|(^|\/)\.\.?(\/|$)))[\w./-]*$/,
                    "a path of letters, digits, dots, dashes and slashes",
                ),
                region: text(/^[\w-]+$/, "a region's name"),
                endpoint: url,
                accessKeyId: secretText,
                secretAccessKey: secretText,
            },
            ["bucket"],
        ),
        keep: between(1, 500),
        every: must(
            (every) => minutesOf(every) !== undefined,
            'minutes that divide an hour or hours that divide a day, such as "15m" or "6h"',
        ),
    }),
    restore: fields(
        {
            from: text(/^(s3:\/\/[\w.-]+\/.+|(?!\w+:\/\/)\P{Cc}+)$/u, "a file's path, or s3://bucket/key"),
            id: label,
            fromAnotherCluster: oneOf(true, false),
        },
        ["from"],
    ),
    recover: text(/^\P{Cc}+$/u, 'a name for this recovery, such as "lost-quorum-1"'),
    adopt: fields(
        {
            endpoints: listOf(url),
            clusterId: text(/^([\da-f]{1,16}|\d{17,20})$/i, "the id as text, in hex or in decimal"),
            ca,
            peerCa: ca,
            retire: oneOf(true, false),
        },
        ["endpoints", "clusterId"],
    ),
});

export function minutesOf(every: unknown): number | undefined {
    const [, count, unit] = /^([1-9]\d*)([mh])$/.exec(String(every)) ?? [];
    if (!count || (unit === "m" ? 60 : 24) % Number(count) !== 0) return undefined;
    return Number(count) * (unit === "m" ? 1 : 60);
}

export function checkDataArgs(args: DataArgs, tls: boolean): void {
    checkShape(args, "");
    const { backup, adopt } = args;
    if (backup && (backup.directory === undefined) === (backup.s3 === undefined))
        throw new Error("`backup` needs one place. Give it a `directory` or an `s3`.");
    if (backup?.every && !backup.s3)
        throw new Error(
            "`backup.every` runs on the nodes, which cannot reach a `directory` of Pulumi's machine. Give `s3`.",
        );
    if (adopt && tls !== (adopt.ca !== undefined))
        throw new Error(
            "`adopt.ca` and `tls` disagree. For a cluster with TLS give `ca`, its CA and key. For one without, give `tls: false` and no `ca`.",
        );
}
