import * as pulumi from "@pulumi/pulumi";
import type { KitCopyState } from "../../dynamic-providers/backups/kit-copy";
import type { StoredRelease } from "../../dynamic-providers/cluster/release";
import type { Kind } from "../../dynamic-providers/kinds";
import { kindOf } from "../../dynamic-providers/resource-types";
import { labelOf } from "../../dynamic-providers/reclaim/request";
import type { Declarations } from "../access/declarations";
import type { ClusterHandle } from "../cluster/cluster-handle";
import { declareDynamic } from "../dynamic-resource";
import { credentialsOf } from "../platforms/slots";

/**
 * The SDK keeps these in fields that its types leave out. Only a NodeName has `name` and `placement`, and only a
 * Release has `forKit`.
 */
type Child = pulumi.CustomResource & { __pulumiType: string; __name: string } & Partial<
        Record<"name" | "placement", pulumi.Output<unknown>> & {
            forKit: pulumi.Output<StoredRelease["forKit"]>;
        }
    >;

const childrenOf = (parent: pulumi.Resource): Child[] =>
    [...((parent as { __childResources?: Set<Child> }).__childResources ?? [])].filter((child) =>
        pulumi.CustomResource.isInstance(child),
    );

const ofKind = (children: Child[], kind: Kind): Child[] =>
    children.filter((child) => kindOf(child.__pulumiType) === kind);

/** Gathers what `etcd-cluster kit` reads from the state. So it must come after the Cluster's and its Proxies' resources. */
export function declareKitCopy(
    name: string,
    cluster: pulumi.Resource,
    handle: ClusterHandle,
    proxies: Declarations["proxies"],
): void {
    const [own, ofProxies] = [childrenOf(cluster), proxies.flatMap(childrenOf)];
    const names = ofKind([...ofProxies, ...own], "NodeName").map((node) => ({
        name: node.name,
        placement: node.placement,
    }));
    const parts = {
        name,
        credentials: credentialsOf(proxies.flatMap(({ nodes }) => nodes)) ?? {},
        inherited: ofKind(own, "Release")[0]?.forKit?.apply((part) => part?.inherited),
        placements: pulumi
            .output(names)
            .apply((all) => Object.fromEntries(all.map((node) => [labelOf(String(node.name)), node.placement]))),
        tag: ofKind(own, "KubernetesAccess")[0]?.id,
        resources: [...own, ...ofProxies].flatMap((child) => {
            const { __pulumiType: type, id } = child;
            const isOfProxy = ofProxies.includes(child) || undefined;
            return kindOf(type) ? [] : { type, name: child.__name, id, isOfProxy };
        }),
    };
    declareDynamic<KitCopyState>(
        "KitCopy",
        name,
        { token: handle.token, parts: pulumi.secret(parts), digest: undefined, location: undefined },
        { parent: cluster, protect: false },
    );
}
