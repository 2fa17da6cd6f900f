// Kubernetes creates a pod below the partition from its StatefulSet's `status.currentRevision`. By setting that, we roll
// a pod back to an earlier template without changing the spec, which Pulumi owns.
import type { V1Pod } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import type { NodeObjects } from "./objects";

export const revisionOf = (pod: V1Pod | undefined): string | undefined =>
    pod?.metadata?.labels?.["controller-revision-hash"];

/** Returns whether the pod is on that revision yet. The controller may overwrite the status, so repeat until it is. */
export async function holdAt(objects: NodeObjects, revision: string): Promise<boolean> {
    const [set, pod] = await Promise.all([objects.requireSet(), objects.get("pod")]);
    const isHeld = set.status?.currentRevision === revision;
    if (!isHeld) await objects.patchSetStatus({ currentRevision: revision });
    if (!pod || pod.metadata?.deletionTimestamp) return false;
    if (revisionOf(pod) === revision) return isHeld;
    await objects.delete("pod", { preconditions: { uid: pod.metadata?.uid } });
    return false;
}
