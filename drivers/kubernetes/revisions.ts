// A pod below the partition is made from the revision that its StatefulSet's status calls current. Setting that takes a
// pod back to an earlier template without a change to the spec, which Pulumi owns.
import type { V1Pod } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import type { NodeObjects } from "./objects";

export const revisionOf = (pod: V1Pod | undefined): string | undefined =>
    pod?.metadata?.labels?.["controller-revision-hash"];

/** Returns whether the pod is on that revision yet. The controller may write over the status, so call it until then. */
export async function holdAt(objects: NodeObjects, revision: string): Promise<boolean> {
    const [set, pod] = await Promise.all([objects.requireSet(), objects.get("pod")]);
    const isHeld = set.status?.currentRevision === revision;
    if (!isHeld) await objects.patchSetStatus({ currentRevision: revision });
    if (!pod || pod.metadata?.deletionTimestamp) return false;
    if (revisionOf(pod) === revision) return isHeld;
    await objects.delete("pod", { preconditions: { uid: pod.metadata?.uid } });
    return false;
}
