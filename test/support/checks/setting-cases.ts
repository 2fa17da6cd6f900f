// Settings as users write them. One suite checks what the preview says of each, and another what real etcd does with it.

/** The version, the settings, and a part of the refusal. */
export type SettingCase = [string, Record<string, unknown>, string];

const [V5, V6, V7] = ["3.5.36", "3.6.17", "3.7.4"];
const ECDSA = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
const RSA = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";
const ECDSA_256 = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384";

/** etcd exits on these. They are spelt as its file wants them, so that it exits for the reason that we give. */
export const FATAL: SettingCase[] = [
    [V6, { "cipher-suites": [ECDSA], "tls-min-version": "TLS1.3" }, "TLS 1.3 has no choice of suites"],
    [V5, { "cipher-suites": [ECDSA, "ECDHE-RSA-AES128-GCM-SHA256"] }, "Go's names"],
    [V6, { "cipher-suites": [ECDSA_256] }, "HTTP/2"],
    [V7, { "tls-min-version": "TLS1.3", "tls-max-version": "TLS1.2" }, 'above "tls-max-version"'],
    [V6, { cors: "https://example.com" }, "with its port"],
    [V5, { cors: "*,http://a:80" }, '"*" alone'],
    [V7, { cors: "http://a:80/" }, "no path"],
    [V6, { "auth-token": "no-such-kind" }, '"simple", or "jwt"'],
    [V6, { "auth-token": "jwt,priv-key=/dev/zero/key" }, '"sign-method"'],
    [V5, { "auth-token": "jwt,sign-method=RS256" }, '"priv-key"'],
    [V7, { "auth-token": "jwt,sign-method=RS256,priv-key=/k,ttl=300" }, "a duration"],
    [V6, { "auth-token": "jwt,sign-method=RS256,priv-key=/k," }, "name=value"],
    [V6, { "auth-token": "simple,ttl=1m,ttl=2m" }, '"simple", or "jwt"'],
    [V6, { "max-concurrent-streams": 2 ** 32 }, "4294967295"],
    [V7, { "compact-hash-check-time": 0 }, "above zero"],
    [V5, { "experimental-compact-hash-check-time": 0 }, "above zero"],
    [V7, { "enable-distributed-tracing": true, "distributed-tracing-sampling-rate": 1_000_001 }, "1000000"],
    [V6, { "compaction-batch-limit": 5, "experimental-compaction-batch-limit": 5 }, "are one option"],
    [V6, { "snapshot-catchup-entries": 5, "experimental-snapshot-catch-up-entries": 5 }, "are one option"],
    [V6, { "feature-gates": "InitialCorruptCheck=true", "experimental-initial-corrupt-check": true }, "in one place"],
    [
        V6,
        { "feature-gates": "LeaseCheckpointPersist=true", "experimental-enable-lease-checkpoint": true },
        "in one place",
    ],
    [V7, { "feature-gates": "LeaseCheckpointPersist=true" }, "LeaseCheckpoint"],
    [V7, { "feature-gates": "AllAlpha=true,LeaseCheckpoint=false" }, "LeaseCheckpoint"],
    [V5, { "experimental-enable-lease-checkpoint-persist": true }, '"experimental-enable-lease-checkpoint"'],
    [V7, { "feature-gates": "LeaseCheckpoint=true=false" }, "feature gate"],
    [V7, { "feature-gates": "CompactHashCheck=true, ,LeaseCheckpoint=true" }, "feature gate"],
    [V5, { "enable-v2": true, "v2-deprecation": "write-only" }, '"enable-v2"'],
    [V5, { "enable-v2": true, "v2-deprecation": "soon" }, '"not-yet"'],
    [V6, { "auto-compaction-retention": "5ns" }, '"1s"'],
    [V6, { "quota-backend-bytes": 2 ** 52 }, "1099511627776"],
];

/** etcd starts on most of these, and then does something else than was meant. */
export const MISREAD: SettingCase[] = [
    [V6, { "cipher-suites": [RSA, "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"] }, `ECDSA keys`],
    [V6, { "cipher-suites": ["TLS_AES_128_GCM_SHA256"] }, '"tls-min-version"'],
    [V6, { "cipher-suites": [RSA, "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA"] }, ECDSA],
    [V6, { "auto-compaction-mode": "revision", "auto-compaction-retention": "1h" }, "a number of revisions"],
    [V6, { "auto-compaction-mode": "revision" }, "a number of revisions"],
    [V6, { "auto-compaction-retention": 10_000_000 }, "hours"],
    [V6, { "corrupt-check-time": "1000000000h" }, "100 years"],
    [V6, { "bcrypt-cost": 3 }, "from 4 to 31"],
    [V6, { "bcrypt-cost": 32 }, "from 4 to 31"],
    [V6, { "auth-token-ttl": 10 ** 10 }, '"auth-token-ttl"'],
    [V6, { "auth-token": "" }, '"simple", or "jwt"'],
    [V6, { "auth-token": "jwt,sign-method=RS256,priv-key=/k, ttl=1h" }, '" ttl"'],
    [V6, { "auth-token": "jwt,sign-method=RS256,priv-key=/k", "auth-token-ttl": 3600 }, "ttl=3600s"],
    [V6, { "host-whitelist": "a.example, b.example" }, "no space"],
    [V6, { "host-whitelist": "a.example:2379" }, "or port"],
    [V6, { "watch-progress-notify-interval": "10ms" }, '"100ms"'],
    [V6, { "grpc-keepalive-interval": "500ms" }, '"1s"'],
    [V7, { "distributed-tracing-address": "http://collector:4317" }, "no scheme"],
    [V7, { "bootstrap-defrag-threshold-megabytes": 2 ** 44 }, "bootstrap-defrag-threshold-megabytes"],
    [V6, { "v2-deprecation": "not-yet" }, '"write-only"'],
    [V7, { "v2-deprecation": "write-only-skip-check" }, '"write-only"'],
    [V5, { "experimental-enable-v2v3": "/v2" }, '"enable-v2"'],
    [V5, { "experimental-snapshot-catchup-entries": 5, "experimental-snapshot-catch-up-entries": 9 }, "are one option"],
];

/** The nearest settings that are right. */
export const HARMLESS: [string, Record<string, unknown>][] = [
    [
        V5,
        {
            "cipher-suites": [RSA, ECDSA_256],
            "tls-max-version": "TLS1.2",
            cors: "https://example.com:8443, http://[::1]:80",
            "host-whitelist": "a.example,::1,10.0.0.1",
            "enable-v2": true,
            "v2-deprecation": "not-yet",
            "experimental-enable-lease-checkpoint": true,
            "experimental-enable-lease-checkpoint-persist": true,
            "auto-compaction-mode": "revision",
            "auto-compaction-retention": 1000,
        },
    ],
    [
        V6,
        {
            "cipher-suites": `${ECDSA}, TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305, TLS_AES_128_GCM_SHA256`,
            cors: "*",
            "auth-token": "simple",
            "bcrypt-cost": 4,
            "max-concurrent-streams": 2 ** 32 - 1,
            "feature-gates": "LeaseCheckpoint=true, LeaseCheckpointPersist=true,",
            "experimental-initial-corrupt-check": true,
            "watch-progress-notify-interval": "0",
            "v2-deprecation": "write-only-skip-check",
        },
    ],
    [
        V7,
        {
            "tls-min-version": "TLS1.3",
            "cipher-suites": [],
            cors: "",
            "feature-gates": "AllAlpha=true",
            "corrupt-check-time": "876000h",
            "auto-compaction-retention": "1s",
            "quota-backend-bytes": 2 ** 40,
        },
    ],
];
