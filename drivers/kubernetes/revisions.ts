// Kubernetes makes a pod below the partition from its StatefulSet's current revision, and takes the spec's template as
// the current one only at 0 replicas. So a rollback puts the earlier template into the spec for that moment alone.
import type {
    V1ManagedFieldsEntry,
    V1Pod,
    V1PodTemplateSpec,
    V1Secret,
    V1StatefulSet,
} from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import { ANNOTATIONS, PULUMI_MANAGER } from "./names";
import { waitUntil, type NodeObjects } from "./objects";

export const revisionOf = (pod: V1Pod | undefined): string | undefined =>
    pod?.metadata?.labels?.["controller-revision-hash"];

export const writesOfPulumi = ({ metadata }: V1StatefulSet): V1ManagedFieldsEntry[] =>
    (metadata?.managedFields ?? []).filter(({ manager }) => manager?.startsWith(PULUMI_MANAGER));

/** The revision that a rollback has put the node back on. */
export const heldAtOf = (secret: V1Secret | undefined): string | undefined =>
    secret?.metadata?.annotations?.[ANNOTATIONS.heldAt] || undefined;

export async function isHeldAt(objects: NodeObjects, revision: string): Promise<boolean> {
    return (await objects.requireSet()).status?.currentRevision === revision;
}

/** For a StatefulSet at 0 replicas. */
export function awaitNewestTemplate(objects: NodeObjects): Promise<void> {
    return waitUntil("Kubernetes has taken up the pod's template", async () => {
        const { metadata, status } = await objects.requireSet();
        return (
            status?.observedGeneration === metadata?.generation && status?.currentRevision === status?.updateRevision
        );
    });
}

/**
 * For a StatefulSet at 0 replicas. Returns whether it has changed the spec, which the caller puts back after it has
 * scaled up. If the run is killed before that, the next one finds an edit and undoes it.
 */
export async function goBackTo(objects: NodeObjects, revision: string): Promise<boolean> {
    const set = await objects.requireSet();
    if (set.status?.updateRevision === revision) return false;
    const stored = (await objects.revision(revision))?.data as { spec?: { template?: V1PodTemplateSpec } } | undefined;
    const template = stored?.spec?.template;
    if (!template) throw new Error(`its earlier pod template, the ControllerRevision ${revision}, is gone`);
    // The stored one also has a directive for strategic merges, which is no field.
    const { metadata, spec } = template;
    await objects.patch("set", [{ op: "replace", path: "/spec/template", value: { metadata, spec } }], managerFor(set));
    await awaitNewestTemplate(objects);
    return true;
}

/**
 * Under any name but the provider's, what we write would conflict with its next server-side apply. A client-side
 * provider meets no conflicts, but a write under its name would pass for one that the program has made.
 */
function managerFor(set: V1StatefulSet): string | undefined {
    return writesOfPulumi(set).some(({ operation }) => operation === "Apply") ? PULUMI_MANAGER : undefined;
}
