export type { ClientServiceArgs, ImageArgs, KubernetesArgs, StorageArgs } from "./components/kubernetes/args";
export { kubernetes } from "./components/kubernetes/platform";
