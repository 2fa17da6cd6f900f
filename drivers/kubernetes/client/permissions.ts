import type { V1SelfSubjectAccessReview } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import type { Api } from "./api";

/** What the driver does, beyond what Pulumi's provider does. */
const NEEDED: [verbs: string[], resource: string, group?: string][] = [
    [["get", "patch"], "statefulsets", "apps"],
    [["patch"], "statefulsets/status", "apps"],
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
export async function missingPermissions(api: Api, namespace: string): Promise<string[]> {
    const reviews = NEEDED.flatMap(([verbs, path, group]) =>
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
