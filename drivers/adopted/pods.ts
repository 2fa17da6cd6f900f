// Finds the pod behind a name or an address that means something only inside Kubernetes.
import type { V1Pod, V1PodList, V1Service, V1ServiceList } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import { isIP } from "node:net";
import { hostOf, portOf } from "../../base/addresses";
import type { AdoptRoute } from "../../spec/parts/adoption";
import type { Api } from "../kubernetes/client/api";
import { apiFor } from "../kubernetes/client/connect";
import { forwardSocket } from "../kubernetes/client/port-forward";
import type { Pool } from "../pool";
import { Tunnel } from "../tunnel";

interface Target {
    pod: string;
    port: number;
}

export function tunnelToPod(url: string, route: NonNullable<AdoptRoute["kubernetes"]>, pool: Pool): Tunnel {
    const { namespace } = route;
    const api = apiFor(route, pool);
    let target: Target | undefined;
    return new Tunnel(async (socket) => {
        // The pod is looked up again after a failure, since an address or a Service may lead to another by then.
        const found = target ?? (await targetOf(api, namespace, hostOf(url), portOf(url)));
        target = undefined;
        await forwardSocket(api, { namespace, ...found }, socket);
        target = found;
    });
}

async function targetOf(api: Api, namespace: string, host: string, port: number): Promise<Target> {
    const path = `/api/v1/namespaces/${namespace}`;
    const [label] = host.split(".");
    const pods = (await api.get<V1PodList>(`${path}/pods?fieldSelector=status.phase%3DRunning`))?.items ?? [];
    const own = pods.find(({ metadata, spec, status }) =>
        isIP(host) ? status?.podIPs?.some(({ ip }) => ip === host) : [metadata?.name, spec?.hostname].includes(label),
    );
    if (own?.metadata?.name) return { pod: own.metadata.name, port };

    const services = (await api.get<V1ServiceList>(`${path}/services`))?.items ?? [];
    const service = services.find(({ metadata, spec }) =>
        isIP(host) ? spec?.clusterIPs?.includes(host) : metadata?.name === label,
    );
    const [target] = service ? pods.flatMap((pod) => behind(service, pod, port) ?? []) : [];
    if (target) return target;
    throw new Error(
        `no running pod of the namespace "${namespace}" has the name or the address ${host}, or is behind a Service that has`,
    );
}

function behind({ spec: service }: V1Service, { metadata, spec }: V1Pod, port: number): Target | undefined {
    const selector = Object.entries(service?.selector ?? {});
    if (!metadata?.name || selector.length === 0) return undefined;
    if (!selector.every(([name, value]) => metadata.labels?.[name] === value)) return undefined;
    const { targetPort = port } = service?.ports?.find((each) => each.port === port) ?? {};
    const named = spec?.containers.flatMap(({ ports = [] }) => ports).find(({ name }) => name === targetPort);
    return { pod: metadata.name, port: named?.containerPort ?? Number(targetPort) };
}
