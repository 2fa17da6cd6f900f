import type { V1SelfSubjectAccessReview } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import type { Api } from "./api";

type Permissions = [verbs: string[], resource: string, group?: string][];

/** The part of `TO_CHANGE` that a preview needs and that a read-only role, such as `view`, lacks. */
const TO_LOOK: Permissions = [
    [["get"], "secrets"],
    [["get", "create"], "pods/portforward"],
];

/** What the driver does, beyond what Pulumi's provider does. */
const TO_CHANGE: Permissions = [
    [["get", "patch"], "statefulsets", "apps"],
    [["get"], "controllerrevisions", "apps"],
    [["patch"], "poddisruptionbudgets", "policy"],
    [["get", "create", "patch", "delete"], "pods"],
    [["get", "create"], "pods/exec"],
    [["get", "create"], "pods/portforward"],
    [["get"], "pods/log"],
    [["get", "create", "patch", "delete"], "persistentvolumeclaims"],
    [["get", "create", "patch", "delete"], "secrets"],
    [["list"], "events"],
];

/** A forbidden port-forward would look like a silent member, so we check permissions before any member exists. */
export async function missingPermissions(api: Api, namespace: string, to: "look" | "change"): Promise<string[]> {
    const reviews = (to === "look" ? TO_LOOK : TO_CHANGE).flatMap(([verbs, path, group]) =>
        verbs.map(async (verb) => {
            const [resource, subresource] = path.split("/");
            const { status } = await api.create<V1SelfSubjectAccessReview>(
                "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                {
                    spec: { resourceAttributes: { namespace, verb, group, resource, subresource } },
                },
            );
            return status?.allowed ? [] : [`${verb} ${path}`];
        }),
    );
    return (await Promise.all(reviews)).flat();
}
