// Reads from a pod's status and events whether etcd runs, will run, or cannot.
import type { CoreV1Event, V1ContainerStateTerminated, V1ContainerStatus, V1Pod } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import type { Problem } from "../driver";
import { CONTAINER } from "./names";

/** How long an unscheduled pod may wait for a volume or an autoscaler before it counts as failed. */
const SCHEDULING_GRACE_MS = 15_000;
/** A pod that outlives its grace period by this much is on a host that does not answer. */
const TERMINATION_GRACE_MS = 10_000;

/** Reasons for waiting that an immediate retry would not fix. */
const LASTING_WAITS = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
];
/** Event reasons from the cluster autoscaler and from Karpenter. */
const HOST_IS_COMING = ["TriggeredScaleUp", "Nominated"];

const etcdIn = (pod: V1Pod): V1ContainerStatus | undefined =>
    pod.status?.containerStatuses?.find(({ name }) => name === CONTAINER);

/** Timestamps arrive as text, whatever client-node's types say. */
const timeOf = (timestamp: Date | string | undefined): number => new Date(timestamp ?? 0).getTime();

export const timeOfEvent = (event: CoreV1Event): number =>
    timeOf(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime);

export function hasStarted(pod: V1Pod): boolean {
    return etcdIn(pod)?.started === true;
}

export function isReady(pod: V1Pod): boolean {
    const ready = pod.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
    return ready === true && !pod.metadata?.deletionTimestamp;
}

export function isStuckEnding(pod: V1Pod, now: number): boolean {
    const deadline = pod.metadata?.deletionTimestamp;
    return deadline !== undefined && now > timeOf(deadline) + TERMINATION_GRACE_MS;
}

/** How etcd ended, unless it has been started again. */
export function lastExit(pod: V1Pod): V1ContainerStateTerminated | undefined {
    const { state, lastState } = etcdIn(pod) ?? {};
    return state?.terminated ?? (state?.waiting?.reason === "CrashLoopBackOff" ? lastState?.terminated : undefined);
}

/** etcd asks its peers for the cluster only when it has no write-ahead log. */
export function exitedOnEmptyDisk(pod: V1Pod): boolean {
    return lastExit(pod)?.message?.includes("cannot fetch cluster info from peer urls") ?? false;
}

/** Undefined if etcd is running or starting. `events` returns the events of the pod and of its claim. */
export async function problemOf(
    pod: V1Pod,
    now: number,
    events: () => Promise<CoreV1Event[]>,
): Promise<Problem | undefined> {
    const { status } = pod;
    if (pod.metadata?.deletionTimestamp) return undefined;

    const exit = lastExit(pod);
    if (exit?.reason === "OOMKilled") {
        return { reason: "etcd was killed for using more memory than `resources.limits` allows", lasting: false };
    }
    if (exit) return { reason: `etcd exited with code ${exit.exitCode}`, lasting: false };
    if (status?.phase === "Failed")
        return {
            reason: `its host has ended the pod: ${status.reason ?? ""}: ${status.message ?? ""}`,
            lasting: false,
        };

    const waiting = etcdIn(pod)?.state?.waiting;
    if (waiting?.reason && LASTING_WAITS.includes(waiting.reason)) {
        return { reason: `${waiting.reason}: ${waiting.message ?? ""}`, lasting: true };
    }

    const unscheduled = status?.conditions?.find(
        ({ type, reason }) => type === "PodScheduled" && reason === "Unschedulable",
    );
    const isPlaced = pod.spec?.nodeName !== undefined || pod.status?.nominatedNodeName !== undefined;
    if (isPlaced || now - timeOf(pod.metadata?.creationTimestamp) < SCHEDULING_GRACE_MS) return undefined;
    const seen = await events();
    const volume = seen.findLast((event) => event.reason?.startsWith("Provisioning"));
    if (volume?.reason === "ProvisioningFailed")
        return { reason: `its claim has no volume: ${volume.message ?? ""}`, lasting: true };
    // The scheduler takes a moment to see a new volume.
    const volumeIsComing =
        volume && (volume.reason === "Provisioning" || now - timeOfEvent(volume) < SCHEDULING_GRACE_MS);
    const helpIsComing = volumeIsComing === true || seen.some((event) => HOST_IS_COMING.includes(event.reason ?? ""));
    if (!unscheduled || helpIsComing) return undefined;
    return { reason: `its pod cannot be scheduled: ${unscheduled.message?.replace(/\.$/, "") ?? ""}`, lasting: true };
}
