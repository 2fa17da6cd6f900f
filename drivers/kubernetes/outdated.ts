// Whether a node's pod is the one that is asked for. `wanted` is the digest of the pod's arguments in the spec.
import type { V1Pod, V1Secret } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import { runsEditedTemplate } from "./declared";
import { ANNOTATIONS } from "./names";
import { NodeObjects } from "./objects";
import { isReady } from "./pod-status";

export function isOutdated(pod: V1Pod, secret: V1Secret | undefined, wanted: string): boolean {
    return differsFromSpec(pod, secret, wanted) || runsEditedTemplate(pod, secret);
}

/** Whether a pod or a template is of other arguments than the spec's, or of another version than the ticket's. */
export function differsFromSpec(
    { metadata }: Pick<V1Pod, "metadata">,
    secret: V1Secret | undefined,
    wanted: string,
): boolean {
    const ticketVersion = secret?.metadata?.annotations?.[ANNOTATIONS.version];
    const { [ANNOTATIONS.revision]: revision, [ANNOTATIONS.version]: version } = metadata?.annotations ?? {};
    return revision !== wanted || version !== (ticketVersion ?? version);
}

/** Whether the old template was edited by hand, or Kubernetes rejects it, so that no pod shows it to be outdated. */
export async function isHeldAtBadTemplate(objects: NodeObjects, secret: V1Secret | undefined): Promise<boolean> {
    const set = await objects.requireSet();
    if (set.status?.currentRevision === set.status?.updateRevision) return false;
    const pod = await objects.get("pod");
    if (pod) return runsEditedTemplate(pod, secret) && !isReady(pod);
    return (await objects.eventsOf(set)).at(-1)?.reason === "FailedCreate";
}
