/** The most that an argument may hold. Each is well above real use, and docs/reference.md lists them all. */
export const LIMITS = {
    /** Members of a Cluster, or proxies of a Proxy. */
    nodes: 9,
    /** Node.js fires a timer at once if it is longer than 596 hours. */
    timeoutHours: 240,
    /** Of `certificates.lifetime` and `pruneAfter`. */
    ageDays: 99_999,
    /** macOS allows a path 1024 bytes, and a node's own folders and files take some. */
    pathBytes: 768,
    /** Of one folder or file in a path. */
    fileNameBytes: 255,
    /** Of a name, an address, or the value of a setting. */
    lineCharacters: 8192,
    /** Of a key, a bundle of certificates, or an annotation. */
    documentCharacters: 1_000_000,
    /** Of any list or map that has no limit of its own. */
    items: 10_000,
    /** Of lists and objects inside each other. */
    depth: 32,
    /** Of a Role. Each takes a call to etcd. */
    permissions: 1000,
    /** Of a User, likewise. */
    roles: 1000,
    /** The most that a certificate's common name may hold. */
    userNameCharacters: 64,
    /** bcrypt reads no more. */
    passwordBytes: 72,
    serverNames: 1000,
    /** Of all `serverNames` together. It is well under the 64 kB that Go accepts in one message of a handshake. */
    serverNameCharacters: 40_000,
    keptSnapshots: 500,
    /** Of `backup.retain`. */
    retentionRules: 10,
    /** Of an encrypted backup. Each adds to the size and the time of every segment. */
    recipients: 20,
    /** etcd maps the whole quota into memory when it starts. */
    quotaGiB: 1024,
} as const;
