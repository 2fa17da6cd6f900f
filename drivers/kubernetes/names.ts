// Names that the driver shares with the objects that Pulumi declares. All are stored, so none may change.

export const OWN_PREFIX = "pulumi-etcd-cluster/";

export const LABELS = {
    cluster: `${OWN_PREFIX}cluster`,
    slot: `${OWN_PREFIX}slot`,
    node: `${OWN_PREFIX}node`,
    /** On the pods that take snapshots, so that a NetworkPolicy can let them in. */
    backupOf: `${OWN_PREFIX}backup-of`,
    /** On a keeper's pod: its cluster, and its own name. */
    keeperOf: `${OWN_PREFIX}keeper-of`,
    keeper: `${OWN_PREFIX}keeper`,
};

/** The provider would wait for pods. The package does that itself, and no member's pod runs until the reconciler starts it. */
export const SKIP_AWAIT = { "pulumi.com/skipAwait": "true" };

/** The source of the events that a keeper posts. */
export const KEEPER_COMPONENT = "etcd-keeper";

export const ZONE_LABEL = "topology.kubernetes.io/zone";

export const ANNOTATIONS = {
    /** On a pod: the digest of the arguments that it was made from. */
    revision: `${OWN_PREFIX}revision`,
    /** On a pod: the etcd version that it runs. On a ticket: the version that it is for. */
    version: `${OWN_PREFIX}version`,
    /** On a ticket that was rolled back: the StatefulSet's revision that goes with it. */
    heldAt: `${OWN_PREFIX}held-at`,
    /** On a ticket: a copy of the StatefulSet's spec as Pulumi left it. */
    declared: `${OWN_PREFIX}declared`,
    /** On a volume claim: the folder in it that etcd has been seen to run on. */
    data: `${OWN_PREFIX}data`,
    /** On a volume claim: a restored folder in it, which will replace the `data` folder. */
    seed: `${OWN_PREFIX}seed`,
    /** On a volume claim: the folders in it that etcd no longer uses, each with the time when it was left. */
    setAside: `${OWN_PREFIX}set-aside`,
    /** On a StatefulSet: the digest of the template that Pulumi has declared. */
    template: `${OWN_PREFIX}template`,
    /** On a StatefulSet: which run is at work, while etcd cannot hold the lock. */
    runClaim: `${OWN_PREFIX}claimed-by`,
    /** On a pod or a StatefulSet: changed to make Kubernetes sync the object now. */
    touched: `${OWN_PREFIX}touched`,
};

/**
 * The prefix of the Kubernetes provider's field managers. The provider treats a manager with exactly this name as an
 * older version of itself, and takes over its fields. Under any other name, the fields that we put back would conflict
 * with its next update.
 */
export const PULUMI_MANAGER = "pulumi-kubernetes";

export { DEFAULT_PORTS as PORTS } from "../../etcd/config/ports";
export const MOUNTS = { data: "/var/lib/etcd", ticket: "/etc/etcd" };
export const CONFIG_KEY = "etcd.json";
export const CONTAINER = "etcd";
export const VOLUME = "data";

/** The pod that works on a member's files. */
export const filesPodOf = (member: string): string => `${member}-files`;
/** The pod that holds a member's place until its turn. */
export const placeholderOf = (member: string): string => `${member}-next`;

/** The key of a flag in a proxy's ticket. */
export const flagKey = (flag: string): string => `flag-${flag}`;

export const TICKET_VOLUME = "ticket";
