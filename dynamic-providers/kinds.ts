import type { Hooks } from "./host/hooks";

/** The format of the state that hooks return, and the newest format of the shim that this release accepts. */
export const STATE_FORMAT = 3;

export type AnyHooks = Hooks<object, object>;

/** Users' stacks store these names, so they cannot change. A kind's code is loaded when its first hook is called. */
export const KINDS = {
    Release: async () => (await import("./cluster/release.js")).release,
    Pki: async () => (await import("./identity/pki.js")).pki,
    NodeName: async () => (await import("./cluster/node-name.js")).nodeName,
    Tag: async () => (await import("./platforms/tag.js")).tag,
    LocalNode: async () => (await import("./platforms/local-node.js")).localNode,
    KubernetesAccess: async () => (await import("./platforms/kubernetes-access.js")).kubernetesAccess,
    SshHost: async () => (await import("./platforms/ssh-host.js")).sshHost,
    SshKey: async () => (await import("./platforms/ssh-key.js")).sshKey,
    AwsAccess: async () => (await import("./platforms/aws-access.js")).awsAccess,
    Ec2Plan: async () => (await import("./platforms/ec2-plan.js")).ec2Plan,
    DnsName: async () => (await import("./platforms/dns-name.js")).dnsName,
    Member: async () => (await import("./cluster/member.js")).member,
    Membership: async () => (await import("./cluster/membership.js")).membership,
    Certificate: async () => (await import("./access/client-certificate.js")).clientCertificate,
    Revocations: async () => (await import("./access/revocations.js")).revocations,
    User: async () => (await import("./access/access.js")).user,
    Role: async () => (await import("./access/access.js")).role,
    GuestUser: async () => (await import("./access/guest.js")).guestUser,
    GuestRole: async () => (await import("./access/guest.js")).guestRole,
    Snapshot: async () => (await import("./backups/snapshot.js")).snapshot,
    ProxyNode: async () => (await import("./proxy/proxy-node.js")).proxyNode,
    ProxySet: async () => (await import("./proxy/proxy-set.js")).proxySet,
    BackupTimer: async () => (await import("./backups/backup-timer.js")).backupTimer,
    BackupTrial: async () => (await import("./backups/backup-trial.js")).backupTrial,
    KitCopy: async () => (await import("./backups/kit-copy.js")).kitCopy,
    LocalKeeperHome: async () => (await import("./keeper/home.js")).localKeeperHome,
    MachineKeeperHome: async () => (await import("./keeper/home.js")).machineKeeperHome,
    KeeperInstall: async () => (await import("./keeper/install.js")).keeperInstall,
    KeeperGate: async () => (await import("./keeper/gate.js")).keeperGate,
} satisfies Record<string, () => Promise<AnyHooks>>;

export type Kind = keyof typeof KINDS;
