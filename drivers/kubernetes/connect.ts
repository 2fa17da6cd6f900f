import type { V1Namespace } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { withoutCredentials } from "../../base/shown";
import { Api, ApiError } from "./api";
import type { Login } from "./kubeconfig";

/** Tells the Kubernetes cluster that the nodes are in from every other. A context's name does not, nor does an address. */
export type Home = Record<"server" | "namespace", string> & { namespaceUid?: string };

export type KubernetesCredentials = Login & { home: Home };

const OVERRIDE = "PULUMI_ETCD_NAMESPACE_UID";

const connections = new Map<string, Api>();

/** One for each login, so that its kubeconfig is read once in a run, and its plugin is not asked for every node. */
export function apiFor({ kubeconfig, context, cluster }: Login): Api {
    const key = JSON.stringify([kubeconfig, context, cluster]);
    const api = connections.get(key) ?? new Api({ kubeconfig, context, cluster });
    connections.set(key, api);
    return api;
}

export async function uidOfNamespace(api: Api, namespace: string): Promise<string | undefined> {
    return (await api.get<V1Namespace>(`/api/v1/namespaces/${namespace}`))?.metadata?.uid;
}

/** Throws unless the login leads to `home`. */
export async function connect({ home, ...login }: KubernetesCredentials): Promise<Api> {
    const api = apiFor(login);
    const uid =
        (await uidOfNamespace(api, home.namespace).catch((error: unknown) => {
            if (error instanceof ApiError && error.status === 403) return undefined;
            throw error;
        })) ?? "none";
    if (uid === home.namespaceUid || uid === process.env[OVERRIDE]) return api;
    throw new Error(
        `the context "${api.selection.context}" leads to another Kubernetes cluster (${withoutCredentials(api.selection.cluster.server)}) ` +
            `than the one that has this cluster's nodes (${withoutCredentials(home.server)}), or the namespace "${home.namespace}" was ` +
            `deleted or is closed to this user. Switch back, or set \`context\` on the Kubernetes provider. ` +
            `If it was deleted, set ${OVERRIDE}=${uid}`,
    );
}
