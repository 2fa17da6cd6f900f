// Declares the nodes of a Cluster or of a Proxy. None runs etcd until the reconciler starts it.
import * as pulumi from "@pulumi/pulumi";
import type { Credentials } from "../../drivers/driver";
import type { NodeNameState } from "../../dynamic-providers/cluster/node-name";
import type { NodeSpec } from "../../spec/node-spec";
import { declareDynamic, whenMade } from "../dynamic-resource";
import { slugOf } from "../names";
import type { ClusterContext, DeclaredNode, Platform, Site } from "./platform";

export interface Slot {
    label: string;
    resourceName: string;
    node: DeclaredNode;
    name: pulumi.Output<string>;
    /** It depends on all the node's resources. So when one of those is deleted to replace it, whatever uses `spec` is deleted first. */
    spec: pulumi.Output<NodeSpec>;
    resources: pulumi.Resource[];
}

export function declareSlots(
    { name, size, opts }: ClusterContext,
    platform: Platform,
    site: Site,
    replace: string[],
): Slot[] {
    return Array.from({ length: size }, (_, slot): Slot => {
        const slotName = (site.slots ?? platform.slots)?.[slot];
        const resourceName = `${name}-${slotName ?? slot}`;
        const label = slotName === undefined ? `${slugOf(name)}-${slot}` : `${slugOf(name)}-${slugOf(slotName)}`;
        const naming = { prefix: label, placement: site.placement(slot), replace, name: undefined };
        const nodeName = declareDynamic<NodeNameState>("NodeName", resourceName, naming, opts);
        const node = site.declareNode({ slot, resourceName, name: nodeName.name });
        const spec = pulumi
            .all([node.spec, node.location, node.resources.map(({ urn }) => urn)])
            .apply(
                ([given, location]) =>
                    (location && (given as unknown)
                        ? { ...given, location: { ...given.location, ...location } }
                        : given) as NodeSpec,
            );
        return { label, resourceName, node, name: nodeName.name, spec, resources: [nodeName, ...node.resources] };
    });
}

export function credentialsOf(nodes: DeclaredNode[]): pulumi.Output<Credentials> | undefined {
    const entries = nodes.flatMap(({ spec, credentials }) => {
        const key = whenMade(pulumi.output(spec), (known) => known.credentials ?? known.id);
        return credentials === undefined ? [] : [pulumi.all([key, credentials as pulumi.Input<object>])];
    });
    return entries.length === 0
        ? undefined
        : pulumi.secret(pulumi.all(entries).apply((all) => Object.fromEntries(all) as Credentials));
}
