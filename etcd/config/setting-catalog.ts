// The options of etcd's configuration file, for each minor. etcd ignores a key that it does not know, so a typing
// mistake would otherwise pass in silence.
import type { Minor } from "../releases/versions";

export type SettingValue = string | number | boolean | string[];
/** etcd's own options, under etcd's names. */
export type Settings = Record<string, SettingValue>;

export type SettingType = "count" | "integer" | "boolean" | "duration" | "text" | "list" | readonly string[];
type Catalog = Record<string, SettingType>;

const EVERY_MINOR: Catalog = {
    "auth-token": "text",
    "auth-token-ttl": "count",
    "auto-compaction-mode": ["periodic", "revision"],
    "auto-compaction-retention": "text",
    "backend-batch-interval": "duration",
    "backend-batch-limit": "count",
    "backend-bbolt-freelist-type": ["array", "map"],
    "bcrypt-cost": "count",
    "cipher-suites": "list",
    cors: "text",
    "election-timeout": "count",
    "enable-grpc-gateway": "boolean",
    "enable-pprof": "boolean",
    "grpc-keepalive-interval": "duration",
    "grpc-keepalive-min-time": "duration",
    "grpc-keepalive-timeout": "duration",
    "heartbeat-interval": "count",
    "host-whitelist": "text",
    "initial-election-tick-advance": "boolean",
    "log-level": ["debug", "info", "warn", "error", "panic", "fatal"],
    "max-concurrent-streams": "count",
    "max-request-bytes": "count",
    "max-snapshots": "count",
    "max-txn-ops": "count",
    "max-wals": "count",
    metrics: ["basic", "extensive"],
    "pre-vote": "boolean",
    "quota-backend-bytes": "integer",
    "snapshot-count": "count",
    "socket-reuse-address": "boolean",
    "socket-reuse-port": "boolean",
    "tls-max-version": ["TLS1.2", "TLS1.3"],
    "tls-min-version": ["TLS1.2", "TLS1.3"],
    "unsafe-no-fsync": "boolean",
    "v2-deprecation": ["not-yet", "write-only", "write-only-skip-check", "write-only-drop-data", "gone"],
};

/** Spelt `experimental-…` in 3.5, either way in 3.6, and plainly in 3.7. */
const GRADUATED: Catalog = {
    "bootstrap-defrag-threshold-megabytes": "count",
    "compact-hash-check-time": "duration",
    "compaction-batch-limit": "count",
    "compaction-sleep-interval": "duration",
    "corrupt-check-time": "duration",
    "distributed-tracing-address": "text",
    "distributed-tracing-instance-id": "text",
    "distributed-tracing-sampling-rate": "count",
    "distributed-tracing-service-name": "text",
    "downgrade-check-time": "duration",
    "enable-distributed-tracing": "boolean",
    "memory-mlock": "boolean",
    "snapshot-catchup-entries": "count",
    "warning-apply-duration": "duration",
    "watch-progress-notify-interval": "duration",
};

const UNTIL_3_6: Catalog = {
    ...Object.fromEntries(Object.entries(GRADUATED).map(([name, type]) => [`experimental-${name}`, type])),
    "experimental-compact-hash-check-enabled": "boolean",
    "experimental-enable-lease-checkpoint": "boolean",
    "experimental-enable-lease-checkpoint-persist": "boolean",
    "experimental-initial-corrupt-check": "boolean",
    "experimental-snapshot-catch-up-entries": "count",
    "experimental-stop-grpc-service-on-defrag": "boolean",
    "experimental-txn-mode-write-with-shared-buffer": "boolean",
};

const FROM_3_6: Catalog = {
    ...GRADUATED,
    "feature-gates": "text",
    "log-format": ["json", "console"],
    "warning-unary-request-duration": "duration",
};

export const SETTINGS: Record<Minor, Catalog> = {
    "3.5": { ...EVERY_MINOR, ...UNTIL_3_6, "enable-v2": "boolean", "experimental-enable-v2v3": "text" },
    "3.6": { ...EVERY_MINOR, ...UNTIL_3_6, ...FROM_3_6, "experimental-warning-unary-request-duration": "duration" },
    "3.7": { ...EVERY_MINOR, ...FROM_3_6 },
};

const GATES_3_6 = [
    "AllAlpha",
    "AllBeta",
    "CompactHashCheck",
    "InitialCorruptCheck",
    "LeaseCheckpoint",
    "LeaseCheckpointPersist",
    "SetMemberLocalAddr",
    "StopGRPCServiceOnDefrag",
    "TxnModeWriteWithSharedBuffer",
];

export const FEATURE_GATES: Record<Minor, readonly string[]> = {
    "3.5": [],
    "3.6": GATES_3_6,
    "3.7": [...GATES_3_6, "FastLeaseKeepAlive", "PriorityRequest"],
};

/** The gate that each of these options sets in 3.6. In 3.5 there are only the options. */
export const GATE_OPTIONS = {
    CompactHashCheck: "experimental-compact-hash-check-enabled",
    InitialCorruptCheck: "experimental-initial-corrupt-check",
    LeaseCheckpoint: "experimental-enable-lease-checkpoint",
    LeaseCheckpointPersist: "experimental-enable-lease-checkpoint-persist",
    StopGRPCServiceOnDefrag: "experimental-stop-grpc-service-on-defrag",
    TxnModeWriteWithSharedBuffer: "experimental-txn-mode-write-with-shared-buffer",
};

/** The first patch of a minor that has an option, or a `name=value`. An older one ignores it, or exits. */
export const FIRST_PATCH: Record<Minor, Partial<Record<string, number>>> = {
    "3.5": {
        "experimental-compaction-sleep-interval": 16,
        "experimental-snapshot-catch-up-entries": 14,
        "experimental-snapshot-catchup-entries": 14,
        "experimental-stop-grpc-service-on-defrag": 14,
        "v2-deprecation=write-only-skip-check": 32,
    },
    "3.6": { "v2-deprecation=write-only-skip-check": 13 },
    "3.7": {},
};

/** An option's name in the newest minor. */
export const plainNameOf = (name: string): string => name.replace(/^experimental-/, "").replace("catch-up", "catchup");

/** Below these, a run could not take its lock or write its records. `zeroIsDefault`: 0 or less means etcd's default. */
export const FLOORS: Partial<Record<string, { least: number; zeroIsDefault?: boolean }>> = {
    "max-txn-ops": { least: 1 },
    "max-request-bytes": { least: 32 * 1024 },
    "max-concurrent-streams": { least: 4, zeroIsDefault: true },
    "quota-backend-bytes": { least: 2 ** 20, zeroIsDefault: true },
};

/** The options that the package sets itself, with the reason. */
export const OWNED: readonly (readonly [RegExp, string])[] = [
    [/^(name|data-dir|wal-dir|config-file)$/, "the platform names each node and places its files"],
    [/^(listen-.*-urls|(initial-)?advertise-.*-urls)$/, "the platform assigns each node its addresses"],
    [/^(initial-cluster.*|discovery.*|max-learners|strict-reconfig-check)$/, "the package manages the membership"],
    [/^proxy(-.*)?$/, "no member is a v2 proxy, and the Proxy component runs gRPC proxies"],
    [/^force-new-cluster$/, "it would evict every other member at each start"],
    [
        /^(peer-)?((client-)?(cert|key)-file|trusted-ca-file|client-cert-auth|auto-tls|(client-)?crl-file)$/,
        "the `tls` argument controls certificates",
    ],
    [
        /-transport-security$|-cert-allowed-|skip-client-san-verification$|^self-signed-cert-validity$/,
        "the `tls` argument controls certificates",
    ],
    [/^(logger|log-outputs|enable-log-rotation|log-rotation-config-json)$/, "errors quote the log from where it is"],
];
