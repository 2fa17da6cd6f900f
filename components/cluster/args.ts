import type * as pulumi from "@pulumi/pulumi";
import type { SettingValue } from "../../etcd/config/settings";
import type { CertificatesArgs } from "./certificate-args";
import type { AdoptArgs, BackupArgs, RestoreArgs } from "./data-args";
import type { Platform } from "../platforms/platform";

export interface ClusterArgs {
    /** How many voters, from 1 to 9. An even size tolerates no more failures than the odd one below. Default: 3, or the number of `hosts()`. */
    size?: number;
    /**
     * The etcd release, from 3.5.11 to 3.7, with or without its `v`. Default: the newest 3.6 that the package knows when
     * the cluster is created, today 3.6.17, or that of the cluster that it adopts. Without it, a cluster stays on the version that it runs.
     */
    version?: pulumi.Input<string | undefined>;
    /** Allows `version` to go back to this minor, such as `"3.6"`, from the next one. Default: no downgrade. */
    downgradeTo?: pulumi.Input<string | undefined>;
    /** Where the nodes run. Default: `local()`. */
    platform?: Platform;
    /** TLS with client certificates, for clients and for peers. Fixed at creation. Default: true. */
    tls?: boolean;
    /** The CAs, and what goes into the certificates. */
    certificates?: CertificatesArgs;
    /**
     * Turns etcd's users and roles on or off. It needs TLS, or `login: "password"`. Default: it stays as it is, which
     * in a new cluster is off. A User, a Role or a CA of your own needs auth to be on, unless you set `auth: false`.
     */
    auth?: pulumi.Input<boolean | undefined>;
    /**
     * With `"password"`, members ask for no client certificate, and clients and the package log in by password. It needs
     * `auth` to be set. With TLS it is fixed at creation. Default: `"certificate"`.
     */
    login?: "certificate" | "password";
    /**
     * With `login: "password"`, a new value replaces the package's own password (`root`) or `clientPassword` (`client`),
     * and restarts the members one by one. Plain values, such as `"leak-1"`. Default: none.
     */
    rotatePasswords?: { root?: string; client?: string };
    /** A run defragments each member whose database has more unused space than this. Default: only a member that is full, when the keys in use would fit. */
    defragmentAboveMiB?: pulumi.Input<number | undefined>;
    /** etcd's own options under etcd's names, such as `quota-backend-bytes`. A change restarts members one by one. Default: hourly compaction, a quota of 4 GiB and a check of hashes. */
    settings?: pulumi.Input<Record<string, pulumi.Input<SettingValue | undefined>>>;
    /**
     * Where snapshots go. One is taken at once, and before an upgrade, a restore, a recovery and a destroy. With `false`,
     * a destroy loses the keys. Default: a destroy saves them on `local()`, and is refused elsewhere while there are any.
     */
    backup?: BackupArgs | false;
    /**
     * An age, such as `"30d"`. A run that ends healthy deletes what was kept longer ago: data that was set aside on
     * a node, and all but the newest of the last snapshots of this stack's earlier local clusters. Default: all of it stays.
     */
    pruneAfter?: pulumi.Input<string | undefined>;
    /** Replaces the cluster's data with a snapshot's, once. Every later write is lost. Default: none. */
    restore?: RestoreArgs;
    /**
     * If the cluster has lost its quorum for good, rebuilds it from the survivor that is furthest ahead. Writes that
     * the survivor lacks are lost. Each value runs once. To recover again, use a new value. Default: none.
     */
    recover?: pulumi.Input<string | undefined>;
    /**
     * Joins an etcd that something else built, in place of founding one. An adoption starts only when the Cluster is
     * created.
     */
    adopt?: AdoptArgs;
    /**
     * The text of a kit, from `etcd-cluster kit --out`. In an empty stack, takes over the live cluster that the kit
     * describes, with its id, its CAs and its data. The stack that had it can then no longer change it.
     * Default: none.
     * @secret
     */
    reclaim?: pulumi.Input<string>;
    /** How long each kind of wait may last. */
    timeouts?: pulumi.Input<ClusterTimeouts>;
    /** Names of members to replace with new nodes. Any other name does nothing, and gets a warning. Default: none. */
    replace?: string[];
    /**
     * Names of members or proxies whose machines are gone for good. When such a node is deleted and cannot be erased,
     * the run goes on, and its data stays on its disk. Naming a member does not remove it, and one that still votes is
     * never erased. `"adopted"` allows a restore or a recovery when the adopted members are gone. A destroy uses the
     * names that the last `up` stored. Default: none.
     */
    forceDelete?: string[];
}

/** Each is a duration with its unit, such as `"90s"` or `"1h30m"`. */
export interface ClusterTimeouts {
    /** For a learner to catch up, a member to defragment, or the endpoint to follow a change. Default: `"5m"`, which begins anew while a learner makes progress, for up to six hours. */
    join?: pulumi.Input<string>;
    /** For a node to be reached, and for a voter that was started to serve. Default: `"1m"`. */
    start?: pulumi.Input<string>;
    /** For Kubernetes to give a pod a host, a volume and its image. `start` and `join` begin after that. Default: `"10m"`. */
    place?: pulumi.Input<string>;
    /** For etcd or a node to accept one step, or the members to report their hashes. Default: `"1m"`. */
    change?: pulumi.Input<string>;
    /** For another run to free the cluster's lock. Default: `"2m"`. */
    lock?: pulumi.Input<string>;
    /** For members to leave in order in a destroy, before the rest are stopped. Default: `"30s"`. */
    destroy?: pulumi.Input<string>;
}
