import type * as pulumi from "@pulumi/pulumi";

/** Pass `directory` or `s3`. */
export interface BackupArgs {
    /** A folder on the machine where Pulumi runs. */
    directory?: pulumi.Input<string>;
    s3?: pulumi.Input<S3Args>;
    /** How many to keep of each kind: scheduled, initial, and before an upgrade, a restore, a recovery or a destroy. Default: 14. */
    keep?: pulumi.Input<number | undefined>;
    /**
     * Takes snapshots with no Pulumi run, such as `"15m"`, `"6h"` or `"1d"`. It must divide an hour or a day. It needs a
     * Keeper, or else `s3` with its keys, and pods or machines. Default: none, or `"6h"` with `continuous`.
     */
    every?: string;
    /** Keeps further scheduled snapshots by their age. It needs a Keeper. Default: none. */
    retain?: RetentionArgs[];
    /** Saves every change between the scheduled snapshots, for `restore.at`. It needs a Keeper. Default: false. */
    continuous?: boolean;
    /** Encrypts snapshots and changes to these public age keys. With a schedule, it needs a Keeper. Default: none. */
    encryptTo?: pulumi.Input<string | pulumi.Input<string>[] | undefined>;
    /** Also keeps the cluster's kit in the store, encrypted to these public age keys. Default: none. */
    kitTo?: pulumi.Input<string | pulumi.Input<string>[] | undefined>;
    /** You run `etcd-cluster keep` yourself, and it keeps the schedule in place of a Keeper. Default: false. */
    outsideKeeper?: boolean;
}

/** `{ every: "1h", for: "1d" }` keeps the first snapshot of each hour for a day. */
export interface RetentionArgs {
    every: string;
    for: string;
}

export interface S3Args {
    /** It must exist, or be created by the same program. It may have Object Lock. */
    bucket: pulumi.Input<string>;
    /** A folder in it. Default: none. */
    prefix?: pulumi.Input<string | undefined>;
    /** Default: the AWS SDK's, or `"us-east-1"` with an `endpoint`. */
    region?: pulumi.Input<string | undefined>;
    /** The URL of a compatible server. Default: AWS. */
    endpoint?: pulumi.Input<string | undefined>;
    /**
     * `true` puts the bucket into the URL's path. `false` puts it into the host name, which some servers require.
     * Default: `true` with an `endpoint`.
     */
    forcePathStyle?: pulumi.Input<boolean | undefined>;
    /** Has S3 encrypt every upload with this KMS key: its id, its ARN or its alias. Default: the bucket's own setting. */
    kmsKeyId?: pulumi.Input<string | undefined>;
    /** Default: the AWS SDK's credentials, where Pulumi runs and where a Keeper runs. */
    accessKeyId?: pulumi.Input<string | undefined>;
    /** @secret */
    secretAccessKey?: pulumi.Input<string | undefined>;
}

/** Pass `from`, `at`, or both. */
export interface RestoreArgs {
    /**
     * A path or an `s3://bucket/key`: a snapshot, or a member's `db` file. It may be compressed with gzip or zlib, or be
     * the only database in a zip, a tar or a gzipped tar. With `at`, it is the scheduled snapshot to begin from.
     */
    from?: pulumi.Input<string | undefined>;
    /**
     * A moment in a continuous backup: a time with its zone, such as `"2027-01-14T09:30:00Z"`, a revision, or `"latest"`.
     * Default: the snapshot as it is.
     */
    at?: pulumi.Input<string | number | undefined>;
    /** The path of the age key that opens an encrypted backup, on the machine where Pulumi runs. Default: none. */
    identity?: pulumi.Input<string | undefined>;
    /** The same content is restored once, under any name. To restore it again, pass a new `id`. Default: none. */
    id?: pulumi.Input<string | undefined>;
    /** Allows a snapshot that is not known to be this cluster's to replace the data of a cluster that serves. Default: false. */
    fromAnotherCluster?: pulumi.Input<boolean | undefined>;
}

/** A CA of the cluster to adopt, as PEM. An intermediate's `cert` has every issuer up to the root. */
export interface AdoptedCaArgs {
    cert: pulumi.Input<string>;
    /** @secret */
    key: pulumi.Input<string>;
    /** @secret */
    passphrase?: pulumi.Input<string | undefined>;
}

export interface AdoptArgs {
    /** Client URLs of its members, which Pulumi must reach directly or by `through`. */
    endpoints: pulumi.Input<pulumi.Input<string>[]>;
    /** In hex, or in decimal as `etcdctl endpoint status -w json` prints it. */
    clusterId: pulumi.Input<string>;
    /** The CA of its client port and its clients. The package signs its own login with it. Leave it out with `tls: false`. */
    ca?: pulumi.Input<AdoptedCaArgs>;
    /** The CA of its peers. Default: `ca`. */
    peerCa?: pulumi.Input<AdoptedCaArgs>;
    /** Further CAs whose clients it accepts, as PEM, such as its `--trusted-ca-file`. They go when `ca` is rotated out. Default: none. */
    otherCas?: pulumi.Input<string | undefined>;
    /** The common name in its `--peer-cert-allowed-cn`. The new members use it and keep that limit. Default: none. */
    peerName?: pulumi.Input<string | undefined>;
    /** Of its user `root`, if it has auth on and takes no certificate in place of one. The package never changes it. Default: none. @secret */
    password?: pulumi.Input<string | undefined>;
    /** How Pulumi reaches its members. Default: directly. */
    through?: AdoptRouteArgs;
    /** Removes its members from the cluster, one by one, as ours take their place. Default: false. */
    retire?: pulumi.Input<boolean | undefined>;
}

/** Pass one of the two. */
export interface AdoptRouteArgs {
    /** Port-forwards to the old pods in this namespace, with the login of the Cluster's Kubernetes provider. */
    kubernetes?: { namespace: pulumi.Input<string> };
    /** Dials each URL from a host. It needs no root and no shell there. */
    ssh?: pulumi.Input<AdoptSshArgs>;
}

export interface AdoptSshArgs {
    /** A host that reaches every old member. Default: the host in each URL. */
    address?: pulumi.Input<string | undefined>;
    /** Default: 22. */
    port?: pulumi.Input<number | undefined>;
    /** Default: `"root"`. */
    user?: pulumi.Input<string | undefined>;
    /** Default: the keys of the SSH agent. @secret */
    privateKey?: pulumi.Input<string | undefined>;
    /** Of `privateKey`. Default: none. @secret */
    passphrase?: pulumi.Input<string | undefined>;
    /** The public keys or fingerprints of the hosts, one on each line. Default: those in known_hosts. A host with neither is refused. */
    hostKey?: pulumi.Input<string | undefined>;
}
