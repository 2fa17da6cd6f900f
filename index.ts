export { Role, User, type PermissionArgs, type RoleArgs, type UserArgs } from "./components/access/access";
export { alertRules, type AlertRule, type AlertRulesArgs } from "./components/monitoring/alert-rules";
export { dashboard, type DashboardArgs } from "./components/monitoring/dashboard";
export type { ClusterArgs, ClusterTimeouts } from "./components/cluster/args";
export type {
    CertificatesArgs,
    OutsideAuthorityArgs,
    OwnAuthorityArgs,
    VaultArgs,
} from "./components/cluster/certificate-args";
export { ClientCertificate, type ClientCertificateArgs } from "./components/access/client-certificate";
export type { ClientConfig, ClientConfigArgs } from "./components/cluster/client-config";
export { Cluster } from "./components/cluster/cluster";
export type {
    AdoptArgs,
    AdoptedCaArgs,
    AdoptRouteArgs,
    AdoptSshArgs,
    BackupArgs,
    RestoreArgs,
    RetentionArgs,
    S3Args,
} from "./components/cluster/data-args";
export type { KeeperArgs, KeeperDuties, KeeperServiceAccountArgs } from "./components/keepers/args";
export { Keeper } from "./components/keepers/keeper";
export type { HostArgs, HostsArgs, ListenArgs, LoginArgs } from "./components/platforms/hosts/args";
export { hosts } from "./components/platforms/hosts/platform";
export { local, type LocalArgs } from "./components/platforms/local";
export { Proxy, type ProxyArgs } from "./components/proxy/proxy";
export { Snapshot, type SnapshotArgs } from "./components/backups/snapshot";
export type {
    BackupJob,
    ClusterContext,
    DeclaredNode,
    NodeContext,
    Platform,
    Site,
} from "./components/platforms/platform";
export type { Driver, DriverFactory, NodeState, Peer, Problem, TicketFiles } from "./drivers/driver";
export type { BastionArgs, SshKeyArgs, UnitArgs } from "./components/platforms/machines/args";
export { Unfit } from "./drivers/errors";
export type { Json, NodeSpec } from "./spec/node-spec";
export type { ClusterMember } from "./spec/status";
export type { NodeLayout } from "./etcd/config/config";
export type { SettingValue } from "./etcd/config/settings";
