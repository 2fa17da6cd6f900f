// Checks `backup`, `restore`, `recover` and `adopt`, and spells them one way.
import * as pulumi from "@pulumi/pulumi";
import { isInS3 } from "../backups/source";
import type { Backup } from "../backups/store";
import type { AdoptOptions, DataOptions } from "../dynamic-providers/data-options";
import { recoveryKey } from "../planner/lineage";
import { digestOf } from "../reconciler/cluster";
import type { ClusterArgs } from "./args";
import { plainPart, requirePlain } from "./check-args";
import { fields, listOf, must, oneOf, secretText, text, type Check } from "./checks";
import type { AdoptArgs, BackupArgs } from "./data-args";
import { toPath } from "./mirror";
import { slugOf } from "./names";
import { checkedOn } from "./refusal";

type DataArgs = Pick<ClusterArgs, "backup" | "restore" | "recover" | "adopt">;

type DataInputs = { [Key in keyof DataOptions]: pulumi.Input<DataOptions[Key]> };

const DEFAULT_KEEP = 14;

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
        keep: must(
            (keep) => Number.isInteger(keep) && Number(keep) >= 1 && Number(keep) <= 500,
            "a whole number from 1 to 500",
        ),
        every: must(
            (every) => minutesOf(every) !== undefined,
            'minutes that divide an hour or hours that divide a day, such as "15m" or "6h"',
        ),
    }),
    restore: fields(
        { from: text(/^(s3:\/\/[\w.-]+\/.+|(?!\w+:\/\/)\P{Cc}+)$/u, "a file's path, or s3://bucket/key"), id: label },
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

/** What is plain is checked at once. Each stays an Output of its own, so that a new bucket cannot hide a restore from a preview. */
export function dataOptionsOf(name: string, args: ClusterArgs, cluster: pulumi.Resource): DataInputs {
    const { backup, restore, recover, adopt, tls = true } = args;
    checkedOn(cluster, () => {
        requirePlain({ backup, "backup.every": backup?.every, restore, adopt });
        checkDataArgs(plainPart({ backup, restore, recover, adopt }) as DataArgs, tls);
    });
    const one = <Key extends keyof DataArgs>(key: Key): pulumi.Output<DataOptions[Key]> =>
        pulumi
            .output({ [key]: args[key] })
            .apply((known) => checkedOn(cluster, () => normalize(name, known, tls)[key]));
    return {
        slug: slugOf(name),
        backup: backup && pulumi.secret(one("backup")),
        restore: one("restore"),
        recover: one("recover"),
        adopt: adopt && pulumi.secret(one("adopt")),
    };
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

export function normalize(name: string, args: pulumi.Unwrap<DataArgs>, tls: boolean): DataOptions {
    checkDataArgs(args, tls);
    const { backup, restore, recover, adopt } = args;
    return {
        slug: slugOf(name),
        backup: backup && backupOf(backup),
        restore: restore && {
            // As it is written, so that a checkout in another folder does not make it a new request.
            key: `restore:${digestOf({ from: restore.from, id: restore.id })}`,
            from: isInS3(restore.from) ? restore.from : toPath("restore.from", restore.from),
        },
        recover: recover === undefined ? undefined : recoveryKey(recover),
        adopt: adopt && adoptionOf(adopt, tls),
    };
}

function backupOf({ directory, s3, keep = DEFAULT_KEEP, every }: pulumi.Unwrap<BackupArgs>): Backup {
    if (!s3) return { directory: toPath("backup.directory", directory), keep };
    const [accessKeyId, secretAccessKey] = [s3.accessKeyId?.trim(), s3.secretAccessKey?.trim()];
    if (!accessKeyId !== !secretAccessKey)
        throw new Error("`backup.s3` has half of a key. Give both `accessKeyId` and `secretAccessKey`.");
    if (every && !(accessKeyId && (s3.region ?? s3.endpoint))) {
        throw new Error(
            "`backup.every` runs on the nodes, without your AWS settings. Give `backup.s3` its two keys, and a `region` or an `endpoint`.",
        );
    }
    const prefix = (s3.prefix ?? "").replace(/^\//, "").replace(/([^/])$/, "$1/");
    return { s3: { ...s3, prefix, accessKeyId, secretAccessKey }, keep, everyMinutes: minutesOf(every) };
}

function adoptionOf(
    { endpoints, clusterId, retire = false, ...cas }: pulumi.Unwrap<AdoptArgs>,
    tls: boolean,
): AdoptOptions {
    if (endpoints.length === 0 || endpoints.some((endpoint) => endpoint.startsWith("https:") !== tls))
        throw new Error(
            `\`adopt.endpoints\` is ${JSON.stringify(endpoints)}. Give at least one, each beginning with ${tls ? "https" : "http"}://.`,
        );
    const id = BigInt(clusterId.length > 16 ? clusterId : `0x${clusterId}`).toString(16);
    return { ...cas, endpoints: endpoints.map((endpoint) => endpoint.replace(/\/$/, "")), clusterId: id, retire };
}
