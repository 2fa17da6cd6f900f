// Reads from a pod's status and events what it is waiting for, and whether that can come without a person's help.
import type { CoreV1Event, V1ContainerStateWaiting, V1Pod } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import type { NodeState } from "../driver";
import { endingOf, isRunning, timeOf } from "./pod-status";

/** A pod is normally placed within this time. Until then its events are not read, and are no reason to give up. */
const USUAL_MS = 15_000;
/** For the pods that copy files or try a backup, which `timeouts.place` does not reach. */
export const HELPER_PLACING_MS = 10 * 60_000;

const PULL_FAILURES = ["ErrImagePull", "ImagePullBackOff"];
/** Any other failure may pass: a registry that throttles, a new host with no route yet, a pull secret on its way. */
const NO_SUCH_IMAGE = /not ?found|manifest unknown|name unknown/i;
const BAD_CONTAINERS = ["ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"];
/** From the cluster autoscaler and from Karpenter. */
const AUTOSCALER_EVENTS = ["TriggeredScaleUp", "NotTriggerScaleUp", "Nominated"];

export interface Verdict extends Pick<NodeState, "problem" | "placing"> {
    /** Kubernetes has tried to place the pod and has failed so far. Another template might do better. */
    isHeldUp?: boolean;
}

const hopeless = (reason: string): Verdict => ({ problem: { reason, lasting: true } });
export const oneLine = (message = ""): string => message.replace(/\s+/g, " ").replace(/\.$/, "");

/** Empty if the pod runs or is ending. `events` returns the events of the pod and of its claim, oldest first. */
export async function judgePod(pod: V1Pod, now: number, events: () => Promise<CoreV1Event[]>): Promise<Verdict> {
    const { metadata, spec, status } = pod;
    if (metadata?.deletionTimestamp) return {};
    const problem = endingOf(pod);
    if (problem) return { problem };
    // A sidecar that cannot start keeps the pod pending, and etcd runs all the same.
    if (isRunning(pod)) return {};

    const notReady = status?.conditions?.find(({ type }) => type === "Ready");
    const forMs = now - timeOf(notReady?.lastTransitionTime ?? metadata?.creationTimestamp);
    const waiting = (reason: string, isHeldUp = false): Verdict => ({ placing: { reason, forMs }, isHeldUp });
    const failed = failedContainerOf(pod);
    if (failed) {
        const { reason = "", message = "" } = failed;
        const mayPass = PULL_FAILURES.includes(reason) ? !NO_SUCH_IMAGE.test(message) : message.includes("timed out");
        return mayPass ? waiting(`${reason}: ${oneLine(message)}`, true) : hopeless(`${reason}: ${oneLine(message)}`);
    }
    if ((status?.phase ?? "Pending") !== "Pending") return {};

    const seen = forMs < USUAL_MS ? [] : await events();
    if (spec?.nodeName) {
        const last = seen.at(-1);
        return waiting(`its pod is starting on ${spec.nodeName}${last ? `: ${oneLine(last.message)}` : ""}`);
    }
    const volume = seen.findLast((event) => /^(Provisioning|FailedBinding)/.test(event.reason ?? ""));
    const classFault = volume && faultOfClass(volume);
    if (classFault) return hopeless(classFault);
    if (volume?.reason === "ProvisioningFailed")
        return waiting(`its claim has no volume: ${oneLine(volume.message)}`, true);

    const refusal = status?.conditions?.find(
        ({ type, reason }) => type === "PodScheduled" && reason === "Unschedulable",
    );
    if (!refusal || forMs < USUAL_MS) return waiting("its pod is waiting for a host and a volume");
    const unscheduled = `its pod cannot be scheduled: ${oneLine(refusal.message)}`;
    const autoscaler = seen.findLast((event) => AUTOSCALER_EVENTS.includes(event.reason ?? ""));
    if (!autoscaler) return waiting(unscheduled, volume?.reason !== "Provisioning");
    const answer = oneLine(autoscaler.message);
    if (autoscaler.reason !== "NotTriggerScaleUp") return waiting(`a host is on its way: ${answer}`, true);
    // The autoscaler also declines while it backs off from a failure, or the pod's claim has no volume yet.
    const declined = `${unscheduled}, and the autoscaler adds no host: ${answer}`;
    return /backoff|unbound|not ready/.test(answer) ? waiting(declined, true) : hopeless(declined);
}

function failedContainerOf({ status }: V1Pod): V1ContainerStateWaiting | undefined {
    return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]
        .map(({ state }) => state?.waiting)
        .find((waiting) => [...PULL_FAILURES, ...BAD_CONTAINERS].includes(waiting?.reason ?? ""));
}

function faultOfClass({ message = "" }: CoreV1Event): string | undefined {
    const cure = "Set `storage.className` to one that `kubectl get storageclass` lists";
    if (message.includes("no storage class is set"))
        return `its claim has no volume, since the Kubernetes cluster has no default storage class. ${cure}`;
    return /^storageclass\S* ".*" not found/.test(message) ? `its claim has no volume: ${message}. ${cure}` : undefined;
}
