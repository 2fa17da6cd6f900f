import type { Hooks } from "./hooks";

export type AnyHooks = Hooks<object, object>;

/** Each kind's name is in users' stacks. Its code is loaded at its first hook. */
export const KINDS = {
    Release: async () => (await import("./release.js")).release,
    Pki: async () => (await import("./pki.js")).pki,
    NodeName: async () => (await import("./node-name.js")).nodeName,
    LocalNode: async () => (await import("./local-node.js")).localNode,
    KubernetesAccess: async () => (await import("./kubernetes-access.js")).kubernetesAccess,
    SshHost: async () => (await import("./ssh-host.js")).sshHost,
    SshKey: async () => (await import("./ssh-key.js")).sshKey,
    AwsAccess: async () => (await import("./aws-access.js")).awsAccess,
    Ec2Plan: async () => (await import("./ec2-plan.js")).ec2Plan,
    DnsName: async () => (await import("./dns-name.js")).dnsName,
    Member: async () => (await import("./member.js")).member,
    Membership: async () => (await import("./membership.js")).membership,
    Certificate: async () => (await import("./client-certificate.js")).clientCertificate,
    Revocations: async () => (await import("./revocations.js")).revocations,
    User: async () => (await import("./access.js")).user,
    Role: async () => (await import("./access.js")).role,
    Snapshot: async () => (await import("./snapshot.js")).snapshot,
    ProxyNode: async () => (await import("./proxy-node.js")).proxyNode,
    ProxySet: async () => (await import("./proxy-set.js")).proxySet,
    BackupTimer: async () => (await import("./backup-timer.js")).backupTimer,
    BackupTrial: async () => (await import("./backup-trial.js")).backupTrial,
} satisfies Record<string, () => Promise<AnyHooks>>;

export type Kind = keyof typeof KINDS;
