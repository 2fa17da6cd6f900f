// A pod whose host is gone. A keeper's Role cannot read Nodes, so this goes by what Kubernetes writes on the pod.
import type { V1PersistentVolumeClaim, V1Pod, V1PodCondition } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import { waitUntil, type NodeObjects } from "./objects";
import { isStuckEnding, timeOf } from "./pod-status";

/** How the scheduler says that only a host which it does not have could mount the volume. */
const NO_HOST_FOR_VOLUME = /volume node affinity|PersistentVolume's node affinity|nodeinfo not found/;

/** Other hosts give that answer too while the volume's own host is only full. */
const HOST_IS_FULL = /Insufficient |Too many pods/;

/** In milliseconds since 1970. Undefined if its host is not known to be gone. */
export function strandedSince(
    pod: V1Pod | undefined,
    pvc: V1PersistentVolumeClaim | undefined,
    now: number,
): number | undefined {
    if (!pod) return undefined;
    const conditionOf = (type: string): V1PodCondition | undefined =>
        pod.status?.conditions?.find((each) => each.type === type);
    const [ready, scheduled] = [conditionOf("Ready"), conditionOf("PodScheduled")];
    if (!pod.spec?.nodeName) {
        const { message = "" } = scheduled ?? {};
        const isTied =
            pvc?.status?.phase === "Bound" && NO_HOST_FOR_VOLUME.test(message) && !HOST_IS_FULL.test(message);
        return isTied ? timeOf(scheduled?.lastTransitionTime ?? pod.metadata?.creationTimestamp) : undefined;
    }
    // A kubelet changes both conditions together. For a silent host, the node controller changes only this one.
    const isMarked = ready?.status === "False" && conditionOf("ContainersReady")?.status === "True";
    if (isMarked && !pod.spec.readinessGates?.length) return timeOf(ready.lastTransitionTime);
    return isStuckEnding(pod, now) ? timeOf(pod.metadata?.deletionTimestamp) : undefined;
}

/** The claim goes first, so that a run which is killed here leaves a node that is seen to have lost its data. */
export async function abandon(objects: NodeObjects): Promise<void> {
    await objects.delete("pvc");
    await objects.patch("set", { spec: { replicas: 0 } });
    await waitUntil(`the pod ${objects.podName} and its claim have gone`, async () => {
        // It is no member, so it does no harm if its process survives on that host.
        await objects.delete("pod", { gracePeriodSeconds: 0 });
        return (await objects.get("pvc")) === undefined;
    });
}
