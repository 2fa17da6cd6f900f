import { requirePeer } from "./components/peers";

// In CommonJS this runs before the lines below load the peer.
requirePeer("kubernetes", "@pulumi/kubernetes");

export type {
    ClientServiceArgs,
    ImageArgs,
    KubernetesArgs,
    PodMonitorArgs,
    StorageArgs,
} from "./components/platforms/kubernetes/args";
export { kubernetes } from "./components/platforms/kubernetes/platform";
