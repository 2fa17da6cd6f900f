// What a keeper may do in Kubernetes: what its duties need, on the members' own objects.
import type { types } from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { filesPodOf, placeholderOf, VOLUME } from "../../../../drivers/kubernetes/names";
import type { KeeperOptions } from "../../../../spec/keeper-kit";
import { joinsMembers } from "../../../../planner/facts/keeping";

type Rule = pulumi.Unwrap<types.input.rbac.v1.PolicyRule>;

export function rulesFor(options: KeeperOptions, members: string[]): Rule[] {
    const joins = joinsMembers(options);
    const starts = joins || options.duties.includes("start");
    const writes = joins || options.duties.includes("renew");
    const takesSteps = options.duties.some((duty) => duty !== "backup") || options.moveAfterMs !== undefined;
    const pods = members.map((name) => `${name}-0`);
    const rule = (resource: string, verbs: (string | false)[], resourceNames?: string[], group = ""): Rule[] => {
        const granted = verbs.filter((verb) => verb !== false);
        return granted.length > 0 ? [{ apiGroups: [group], resources: [resource], verbs: granted, resourceNames }] : [];
    };
    return [
        rule("namespaces", ["get"]),
        rule("events", ["list", "create"]),
        // While etcd has an alarm, the lock is an annotation on these.
        rule("statefulsets", ["get", takesSteps && "patch"], members, "apps"),
        rule("controllerrevisions", [starts && "get"], undefined, "apps"),
        rule(
            "pods",
            ["get", writes && "patch", starts && "delete"],
            [...pods, ...members.flatMap((name) => [filesPodOf(name), placeholderOf(name)])],
        ),
        rule("pods/portforward", ["get", "create"], pods),
        rule("pods/log", ["get"], pods),
        rule("secrets", ["get", (starts || writes) && "patch", joins && "delete"], members),
        rule(
            "persistentvolumeclaims",
            ["get", writes && "patch", joins && "delete"],
            pods.map((pod) => `${VOLUME}-${pod}`),
        ),
        // Kubernetes cannot limit a create to some names.
        rule("secrets", [joins && "create"]),
        rule("persistentvolumeclaims", [joins && "create"]),
    ].flat();
}
