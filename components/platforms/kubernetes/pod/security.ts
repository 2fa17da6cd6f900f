// Who a pod runs as. Members, proxies and helper pods all have the same context.
import type { types } from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { digestOf } from "../../../../base/json";
import type { Assigned } from "../../../../drivers/kubernetes/client/openshift";

export type PodSecurity = pulumi.Unwrap<types.input.core.v1.PodSecurityContext>;

/** The image's `nonroot` user. */
const USER = 65532;
/** SELinux has the categories c0 to c1023, and a container's level is a pair of different ones. */
const HALF_OF_CATEGORIES = 512;

export const CONTAINER_SECURITY = {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ["ALL"] },
};

export function podSecurityOf(tag: string, assigned: Assigned, given: PodSecurity = {}): PodSecurity {
    return {
        runAsNonRoot: true,
        runAsUser: USER,
        runAsGroup: USER,
        fsGroup: USER,
        fsGroupChangePolicy: "OnRootMismatch",
        seccompProfile: { type: "RuntimeDefault" },
        seLinuxOptions: { level: levelOf(tag) },
        ...assigned,
        ...Object.fromEntries(Object.entries<unknown>(given).filter(([, value]) => value !== undefined)),
    };
}

/** Otherwise each pod gets a random level, and the pod that copies a restore would lock the member out of its own volume. */
function levelOf(tag: string): string {
    const digest = Buffer.from(digestOf({ tag }), "hex");
    const category = (offset: number): number => digest.readUInt16BE(offset) % HALF_OF_CATEGORIES;
    return `s0:c${category(0)},c${HALF_OF_CATEGORIES + category(2)}`;
}
