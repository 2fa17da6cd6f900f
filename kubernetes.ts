export type {
    ClientServiceArgs,
    ImageArgs,
    KubernetesArgs,
    NetworkPolicyArgs,
    PodMonitorArgs,
    StorageArgs,
} from "./components/platforms/kubernetes/args";
export { ClientSecret, type ClientSecretArgs } from "./components/platforms/kubernetes/client-secret";
export { kubernetes } from "./components/platforms/kubernetes/platform";
