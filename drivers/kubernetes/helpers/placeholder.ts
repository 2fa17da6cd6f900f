// A pod that waits in the place of a new node's own, until that node's turn. Kubernetes meanwhile finds it a host,
// binds its volume and pulls etcd's image.
import type { V1Container, V1StatefulSet } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { CONTAINER, LABELS, VOLUME } from "../names";
import type { NodeObjects } from "../objects";

/** Ends one that a killed run has left. */
const LIFE_SECONDS = 3600;
/** The image has no `sleep`. A gateway that no client knows of waits just as well. */
const WAIT = ["/usr/local/bin/etcd", "gateway", "start", "--listen-addr=127.0.0.1:0"];

/**
 * It has the node's whole template, so that the scheduler picks a host that fits the real pod. An init container that
 * never ends keeps the other containers from starting, and the pod from getting clients.
 */
export async function createPlaceholder(objects: NodeObjects, set: V1StatefulSet): Promise<void> {
    const [metadata, spec] = [set.spec?.template.metadata, set.spec?.template.spec];
    const { image, imagePullPolicy, resources, securityContext } =
        spec?.containers.find(({ name }) => name === CONTAINER) ?? {};
    const waiter = { name: "placeholder", command: WAIT, image, imagePullPolicy, resources, securityContext };
    const volumes = spec?.volumes?.map((volume): object =>
        // The node has no ticket yet.
        volume.secret?.secretName === objects.name ? { name: volume.name, emptyDir: {} } : volume,
    );
    await objects.create("pods", {
        metadata: {
            name: objects.placeholderName,
            ownerReferences: objects.ownedBy(set),
            // With this label, the node's StatefulSet and Service would take the pod for their own.
            labels: { ...metadata?.labels, [LABELS.node]: undefined },
            annotations: metadata?.annotations,
        },
        spec: Object.assign({}, spec, {
            activeDeadlineSeconds: LIFE_SECONDS,
            containers: spec?.containers.map(withNamelessPorts),
            initContainers: [waiter, ...(spec?.initContainers ?? [])],
            volumes: [...(volumes ?? []), { name: VOLUME, persistentVolumeClaim: { claimName: objects.claimName } }],
        }),
    });
}

/** A PodMonitor finds its targets by the name of their port, and would report this one as a member that is down. */
function withNamelessPorts(container: V1Container): object {
    return Object.assign({}, container, {
        ports: container.ports?.map((port) => Object.assign({}, port, { name: undefined })),
    });
}

/** It has never touched the volume, so the real pod need not wait for it to end. */
export async function removePlaceholder(objects: NodeObjects): Promise<void> {
    if (await objects.get("placeholder")) await objects.delete("placeholder", { gracePeriodSeconds: 0 });
}
