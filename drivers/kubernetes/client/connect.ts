import type { V1Namespace } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { withoutCredentials } from "../../../base/shown";
import { NAMESPACE_UID, type Pool } from "../../pool";
import { Api, hasStatus } from "./api";
import type { Login } from "./kubeconfig";

/** Identifies the Kubernetes cluster that holds the nodes, by the namespace's uid. Context names and addresses get reused. */
export type Home = Record<"server" | "namespace", string> & { namespaceUid?: string };

export type KubernetesCredentials = Login & { home: Home };

/** One for each login, so that a run reads its kubeconfig once and does not call its credential plugin for every node. */
export function apiFor({ kubeconfig, context, cluster }: Login, pool: Pool): Api {
    const login = { kubeconfig, context, cluster };
    return pool.share("kubernetes api", login, () => new Api(login, pool));
}

export async function readNamespace(api: Api, name: string): Promise<V1Namespace["metadata"]> {
    return (await api.get<V1Namespace>(`/api/v1/namespaces/${name}`))?.metadata;
}

/**
 * A destroy and a refresh have only the stored login, whose token may have expired or whose file may have moved. This
 * then tries the present kubeconfig, which counts only if it leads to the very same namespace.
 */
export function connect(credentials: KubernetesCredentials, pool: Pool): Promise<Api> {
    const { home, kubeconfig, context } = credentials;
    const ambient: Login[] = [...(kubeconfig && context ? [{ context }] : []), ...(kubeconfig || context ? [{}] : [])];
    const atHome = async (login: Login): Promise<Api | undefined> => {
        const api = apiFor(login, pool);
        return (await readNamespace(api, home.namespace))?.uid === (home.namespaceUid ?? "") ? api : undefined;
    };
    return connectAsGiven(credentials, pool).catch(async (error: unknown) => {
        for (const login of ambient) {
            const api = await atHome(login).catch(() => undefined);
            if (api) return api;
        }
        throw error;
    });
}

/** Throws unless this login leads to `home`. */
export async function connectAsGiven({ home, ...login }: KubernetesCredentials, pool: Pool): Promise<Api> {
    const api = apiFor(login, pool);
    const namespace = await readNamespace(api, home.namespace).catch((error: unknown) => {
        if (hasStatus(error, 403)) return undefined;
        throw error;
    });
    const uid = namespace?.uid ?? "none";
    if (uid === home.namespaceUid || uid === pool.overrides.namespaceUid) return api;
    throw new Error(
        `the context "${api.selection.context}" leads to another Kubernetes cluster (${withoutCredentials(api.selection.cluster.server)}) ` +
            `than the one that has this cluster's nodes (${withoutCredentials(home.server)}), or the namespace "${home.namespace}" was ` +
            `deleted or is closed to this user. Switch back, or set \`context\` on the Kubernetes provider. ` +
            `If it was deleted, set ${NAMESPACE_UID}=${uid}`,
    );
}
