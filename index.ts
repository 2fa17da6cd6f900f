export type { ClusterArgs, ClusterTimeouts } from "./components/args";
export { Cluster } from "./components/cluster";
export type { HostArgs, HostsArgs, LoginArgs } from "./components/hosts/args";
export { hosts } from "./components/hosts/platform";
export { local, type LocalArgs } from "./components/local";
export type { ClusterContext, DeclaredNode, NodeContext, Platform, Site } from "./components/platform";
export type {
    
    Driver,
    DriverFactory,
    Json,
    NodeSpec,
    NodeState, Peer,
    Problem,
    TicketFiles,
} from "./drivers/driver";
export type { BastionArgs, SshKeyArgs } from "./components/ssh";
export { Unfit } from "./drivers/driver";
export type { ClusterMember } from "./dynamic-providers/membership-state";
export type { NodeLayout } from "./etcd/config";
export type { SettingValue } from "./etcd/settings";
