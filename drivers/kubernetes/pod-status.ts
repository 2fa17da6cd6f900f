// Reads from a pod's status whether etcd runs, and how it ended.
import type { CoreV1Event, V1ContainerStateTerminated, V1ContainerStatus, V1Pod } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import type { Problem } from "../driver";
import { CONTAINER } from "./names";

/** A pod that outlives its grace period by this much is on a host that does not answer. */
const TERMINATION_GRACE_MS = 10_000;

const etcdIn = (pod: V1Pod): V1ContainerStatus | undefined =>
    pod.status?.containerStatuses?.find(({ name }) => name === CONTAINER);

/** Timestamps arrive as text, whatever client-node's types say. */
export const timeOf = (timestamp: Date | string | undefined): number => new Date(timestamp ?? 0).getTime();

export const timeOfEvent = (event: CoreV1Event): number =>
    timeOf(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime);

export const isRunning = (pod: V1Pod): boolean => etcdIn(pod)?.state?.running !== undefined;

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

/** Why etcd has ended, unless it has been started again. */
export function endingOf(pod: V1Pod): Problem | undefined {
    const exit = lastExit(pod);
    if (exit?.reason === "OOMKilled") {
        return { reason: "etcd was killed for using more memory than `resources.limits` allows", lasting: false };
    }
    if (exit) return { reason: `etcd exited with code ${exit.exitCode}`, lasting: false };
    const { status } = pod;
    if (status?.phase !== "Failed") return undefined;
    return { reason: `its host has ended the pod: ${status.reason ?? ""}: ${status.message ?? ""}`, lasting: false };
}
