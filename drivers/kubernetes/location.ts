import type { V1Node, V1Pod } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import type { NodeState } from "../driver";
import type { Pool } from "../pool";
import type { Api } from "./client/api";
import { ZONE_LABEL } from "./names";

/** Only Kubernetes 1.35 and later label a pod with its zone. Before that, the zone is known if the user may read Nodes. */
export async function locationOf(pod: V1Pod | undefined, api: Api, pool: Pool): Promise<NodeState["location"]> {
    const host = pod?.spec?.nodeName;
    if (!host) return undefined;
    const readNode = (): Promise<V1Node | undefined> => api.get<V1Node>(`/api/v1/nodes/${host}`).catch(() => undefined);
    const zone =
        pod.metadata?.labels?.[ZONE_LABEL] ??
        (await pool.share("kubernetes node", [api.selection.cluster.server, host], readNode))?.metadata?.labels?.[
            ZONE_LABEL
        ];
    return { host, zone };
}
