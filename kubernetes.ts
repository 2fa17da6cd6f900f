export type {
    ClientServiceArgs,
    ImageArgs,
    KubernetesArgs,
    PodMonitorArgs,
    StorageArgs,
} from "./components/platforms/kubernetes/args";
export { kubernetes } from "./components/platforms/kubernetes/platform";
