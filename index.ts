export type { ClusterArgs, ClusterTimeouts } from "./components/args";
export { Cluster } from "./components/cluster";
export { local, type LocalArgs } from "./components/local";
export type { ClusterContext, DeclaredNode, NodeContext, Platform, Site } from "./components/platform";
export type {
    Credentials,
    Driver,
    DriverFactory,
    Json,
    NodeSpec,
    NodeState,
    Problem,
    TicketFiles,
} from "./drivers/driver";
export type { ClusterMember } from "./dynamic-providers/membership-state";
export type { NodeLayout } from "./etcd/config";
export type { SettingValue } from "./etcd/settings";
