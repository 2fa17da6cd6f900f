import type { types } from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Assigned } from "../../../../drivers/kubernetes/client/openshift";
import { podSecurityOf } from "./security";
import type { PodArgs } from "./template";

/** What a keeper's pod and a backup's pod take from the members' arguments. */
export function besideMembers(
    tag: pulumi.Output<string>,
    assigned: pulumi.Output<Assigned>,
    pod: pulumi.Output<PodArgs>,
): Partial<types.input.core.v1.PodSpec> {
    return {
        enableServiceLinks: false,
        securityContext: pulumi
            .all([tag, assigned, pod])
            .apply(([known, ids, own]) => podSecurityOf(known, ids, own.securityContext)),
        imagePullSecrets: pod.apply(({ image }) => image?.pullSecrets?.map((name) => ({ name })) ?? []),
        affinity: pod.apply(({ affinity }) => affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity }),
        nodeSelector: pod.apply(({ nodeSelector }) => ({ ...nodeSelector })),
    };
}
