// Spells `backup`, `restore`, `recover` and `adopt` one way.
import * as pulumi from "@pulumi/pulumi";
import { stackLabelOf } from "../../backups/names";
import { isInS3 } from "../../spec/backup";
import { DEFAULT_KEEP, type Backup } from "../../spec/backup";
import type { AdoptOptions } from "../../spec/adoption";
import type { SecretArguments } from "../../spec/arguments";
import { requestKeyOf } from "../../spec/backup";
import { recoveryKey } from "../../spec/requests";
import type { ClusterArgs } from "./args";
import { checkDataArgs, minutesOf, type DataArgs } from "./check-data-args";
import { plainPart, requirePlain } from "../checks";
import type { AdoptArgs, BackupArgs } from "./data-args";
import { slugOf } from "../names";
import { toPath } from "../../spec/paths";
import { checkedOn } from "../refusal";

type DataInputs = { [Key in keyof SecretArguments]: pulumi.Input<SecretArguments[Key]> };

/** What is plain is checked at once. Each stays an Output of its own, so that a new bucket cannot hide a restore from a preview. */
export function dataOptionsOf(name: string, args: ClusterArgs, cluster: pulumi.Resource): DataInputs {
    const { restore, recover, adopt, tls = true } = args;
    const backup = args.backup === false ? undefined : args.backup;
    const given: DataArgs = { backup, restore, recover, adopt };
    checkedOn(cluster, () => {
        requirePlain({ backup, "backup.every": backup?.every, restore, adopt });
        checkDataArgs(plainPart(given) as DataArgs, tls);
    });
    const one = <Key extends keyof DataArgs>(key: Key): pulumi.Output<SecretArguments[Key]> =>
        pulumi
            .output({ [key]: given[key] })
            .apply((known) => checkedOn(cluster, () => normalize(name, known, tls)[key]));
    return {
        slug: slugOf(name),
        stack: stackLabelOf(pulumi.getProject(), pulumi.getStack()),
        backup: backup && pulumi.secret(one("backup")),
        isBackupDeclined: args.backup === false || undefined,
        restore: one("restore"),
        recover: one("recover"),
        adopt: adopt && pulumi.secret(one("adopt")),
    };
}

export function normalize(name: string, args: pulumi.Unwrap<DataArgs>, tls: boolean): SecretArguments {
    checkDataArgs(args, tls);
    const { backup, restore, recover, adopt } = args;
    return {
        slug: slugOf(name),
        backup: backup && backupOf(backup),
        restore: restore && {
            // As it is written, so that a checkout in another folder does not make it a new request.
            key: requestKeyOf(restore.from, restore.id),
            id: restore.id,
            fromAnotherCluster: restore.fromAnotherCluster,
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
