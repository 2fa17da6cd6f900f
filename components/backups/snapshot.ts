import * as pulumi from "@pulumi/pulumi";
import type { SnapshotState } from "../../dynamic-providers/backups/snapshot";
import { refuseUnknownArguments } from "../../spec/checks";
import type { Cluster } from "../cluster/cluster";
import { handleOf } from "../cluster/cluster-handle";
import type { BackupArgs } from "../cluster/data-args";
import { declareDynamic } from "../dynamic-resource";
import { checkedOn } from "../refusal";

export interface SnapshotArgs {
    /** It must have a `backup`, which says where the snapshot goes. */
    cluster: Cluster;
    /** When one of these changes, another snapshot is taken. Default: none. */
    triggers?: pulumi.Input<pulumi.Input<string | number | boolean>[]>;
}

/** One snapshot, taken when the resource is created. Neither retention nor deleting the resource removes the file. */
export class Snapshot extends pulumi.ComponentResource {
    /** A path or an `s3://` URL, as `restore.from` takes it. */
    readonly location: pulumi.Output<string>;

    constructor(name: string, args: SnapshotArgs, opts: pulumi.ComponentResourceOptions = {}) {
        super("etcd-cluster:index:Snapshot", name, {}, opts);
        const { route, data, pkiId, backup } = checkedOn(this, () => {
            refuseUnknownArguments("Snapshot", args, ["cluster", "triggers"]);
            if (handleOf(args.cluster).backup) return handleOf(args.cluster);
            throw new Error(
                "`cluster` has no `backup`, which says where a Snapshot goes. Set `backup` on the Cluster.",
            );
        });
        const { clusterId } = args.cluster;
        // The engine hides an output if the input of that name is a secret.
        const location = isPlaceSecret(backup).then((isSecret) => (isSecret ? pulumi.secret("") : undefined));
        const props = { cluster: route, pkiId, clusterId, data, triggers: args.triggers ?? [], location };
        this.location = declareDynamic<SnapshotState>("Snapshot", name, props, { parent: this }).location;
        this.registerOutputs({ location: this.location });
    }
}

function isPlaceSecret({ directory, s3 }: BackupArgs = {}): Promise<boolean> {
    const isWhole = !s3 || pulumi.Output.isInstance(s3) || s3 instanceof Promise;
    return pulumi.isSecret(pulumi.output([directory, isWhole ? s3 : [s3.bucket, s3.prefix]]));
}
