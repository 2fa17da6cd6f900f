// Declares the nodes of a Cluster or of a Proxy. None runs etcd until the reconciler starts it.
import * as pulumi from "@pulumi/pulumi";
import type { Credentials } from "../../drivers/driver";
import type { NodeNameState } from "../../dynamic-providers/cluster/node-name";
import type { NodeSpec } from "../../spec/node-spec";
import { declareDynamic } from "../dynamic-resource";
import { whenMade } from "../outputs";
import { slugOf } from "../names";
import { formerNode } from "../cluster/reclaim";
import type { ClusterContext, DeclaredNode, Platform, Site } from "./platform";

export interface Slot {
    label: string;
    resourceName: string;
    node: DeclaredNode;
    /** It depends on all the node's resources. So when one of those is deleted to replace it, whatever uses `spec` is deleted first. */
    spec: pulumi.Output<NodeSpec>;
    resources: pulumi.Resource[];
}

export function declareSlots(cluster: ClusterContext, platform: Platform, site: Site, replace: string[]): Slot[] {
    const { name, size, opts, upstream } = cluster;
    const slotNames = Array.from({ length: size }, (_, slot) => (site.slots ?? platform.slots)?.[slot]);
    const labels = slotNames.map((given, slot) => `${slugOf(name)}-${given === undefined ? slot : slugOf(given)}`);
    return labels.map((label, slot): Slot => {
        const resourceName = `${name}-${slotNames[slot] ?? slot}`;
        const placement = site.placement(slot);
        // A Proxy may be new to the program, so none of its slots need have had a node.
        const found =
            cluster.former &&
            formerNode(cluster.former, { label, placement, labels: upstream ? undefined : labels }, opts.parent);
        const former = found?.apply((node) => (platform.reclaimsInPlace ? node : undefined));
        const naming = {
            prefix: label,
            placement,
            replace,
            former: former?.apply((node) => node?.name),
            name: undefined,
        };
        const nodeName = declareDynamic<NodeNameState>("NodeName", resourceName, naming, opts);
        const node = site.declareNode({ slot, resourceName, name: nodeName.name, former });
        const spec = pulumi
            .all([node.spec, node.location, node.resources.map(({ urn }) => urn)])
            .apply(
                ([given, location]) =>
                    (location && (given as unknown)
                        ? { ...given, location: { ...given.location, ...location } }
                        : given) as NodeSpec,
            );
        return { label, resourceName, node, spec, resources: [nodeName, ...node.resources] };
    });
}

export function credentialsOf(
    nodes: Pick<DeclaredNode, "spec" | "credentials">[],
): pulumi.Output<Credentials> | undefined {
    const entries = nodes.flatMap(({ spec, credentials }) => {
        const key = whenMade(pulumi.output(spec), (known) => known.credentials ?? known.id);
        return credentials === undefined ? [] : [pulumi.all([key, credentials as pulumi.Input<object>])];
    });
    return entries.length === 0
        ? undefined
        : pulumi.secret(pulumi.all(entries).apply((all) => Object.fromEntries(all) as Credentials));
}
