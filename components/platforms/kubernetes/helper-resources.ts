// A ResourceQuota refuses a container that lacks a request or a limit which it counts.
import type { types } from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { bytesOf } from "../../../drivers/kubernetes/quantity";

export type Resources = pulumi.Unwrap<types.input.core.v1.ResourceRequirements>;

/** Small, since the pod that copies files must fit on the member's host however full that is. */
const REQUESTS = { cpu: "10m", memory: "32Mi" };
/** The most that one upload to S3 takes. */
const LARGEST_SNAPSHOT = "5Gi";

/** If a ResourceQuota requires limits, the members already have them. So helper containers copy the members' limits. */
export function helperResourcesOf({ limits = {} }: Resources = {}): Resources {
    const counted = Object.entries(limits).filter(([name]) => name in REQUESTS);
    return { requests: REQUESTS, ...(counted.length > 0 && { limits: Object.fromEntries(counted) }) };
}

/** GKE Autopilot evicts a pod that writes more than it asked for, and its default is 1 GiB. */
export function withRoomForSnapshot(resources: Resources, volumeSize: string): Resources {
    const isSmall = (bytesOf(volumeSize) ?? 0) < (bytesOf(LARGEST_SNAPSHOT) ?? 0);
    const requests = { ...resources.requests, "ephemeral-storage": isSmall ? volumeSize : LARGEST_SNAPSHOT };
    return { ...resources, requests };
}
