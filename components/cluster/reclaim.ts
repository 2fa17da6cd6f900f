// The `reclaim` argument: reading the kit, and telling each slot which node it had.
import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../../base/errors";
import { mismatch, nodeLabelled, type Reclaimed } from "../../dynamic-providers/reclaim/request";
import { isRecord } from "../../spec/checks";
import { parseKit, type Kit } from "../../spec/kit";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { whenMadeWith } from "../outputs";
import { checkedOn } from "../refusal";

/** What a platform is told of the cluster that is being reclaimed. */
export interface Former {
    /** What the kit says of the earlier stack's resources. It holds no secret. */
    made: pulumi.Output<Pick<Kit, "resources" | "tag" | "placements"> & { nodes: NodeSpec[] }>;
    /** The members and proxies that were found. Empty once the cluster is this stack's. */
    found: pulumi.Output<NodeSpec[]>;
    /** The kit's logins to the nodes, as a secret. */
    logins: pulumi.Output<Kit["credentials"]>;
}

/** The parts of a placement that tell one cluster from another. A new stack may choose the others anew. */
const IDENTIFYING_KEYS = ["platform", "dataDir", "peerUrl", "namespace", "domain"];

export function checkedKit(given: pulumi.Input<string>, cluster: pulumi.Resource): pulumi.Output<Kit> {
    return pulumi.secret(given).apply((text) =>
        checkedOn(cluster, () => {
            try {
                return parseKit(text);
            } catch (error) {
                throw new Error(`\`reclaim\` ${messageOf(error)}.`);
            }
        }),
    );
}

export function formerOf(kit: pulumi.Output<Kit>, reclaimed: pulumi.Output<Reclaimed | undefined>): Former {
    const made = kit.apply(({ resources, tag, placements, spec }) => ({
        resources,
        tag,
        placements,
        nodes: spec.nodes,
    }));
    return {
        made: pulumi.unsecret(made),
        found: pulumi.unsecret(reclaimed).apply((known) => known?.nodes ?? []),
        logins: kit.apply(({ credentials }) => credentials),
    };
}

/**
 * The node that was found in this slot. It refuses a kit whose nodes are somewhere else than the program's, as that of
 * a like-named cluster in another stack would be. At least one of `labels`, those of all the slots, must have had a node.
 */
export function formerNode(
    { made, found }: Former,
    slot: { label: string; labels?: string[]; placement: pulumi.Input<Json> },
    parent: pulumi.Resource | undefined,
): pulumi.Output<NodeSpec | undefined> {
    const { label, labels } = slot;
    const given = pulumi.all([made, pulumi.output(slot.placement as pulumi.Input<object>)]);
    return whenMadeWith(found, given, (nodes, [{ placements, nodes: saved }, placement]) =>
        checkedOn(parent, () => {
            if (nodes.length === 0) return undefined;
            if (labels && !labels.some((each) => nodeLabelled(nodes, each)))
                throw mismatch([`The cluster's nodes are ${nodes.map(({ name }) => name).join(", ")}`]);
            // Hosts whose names are long and begin alike share a label.
            const peerUrl: unknown = Reflect.get(placement, "peerUrl");
            const atAddress = nodeLabelled(
                nodes.filter((each) => each.peerUrl === peerUrl),
                label,
            );
            if (atAddress) return atAddress;
            const node = nodeLabelled(nodes, label);
            // The slot may have moved since the kit was saved, and then only the live node's address can be compared.
            const hasMoved = node && !saved.some(({ name }) => name === node.name) && node.role === undefined;
            const had = hasMoved
                ? { ...placement, ...("peerUrl" in placement && { peerUrl: node.peerUrl }) }
                : placements[label];
            const moved = IDENTIFYING_KEYS.filter(
                (key) => isRecord(had) && !isDeepStrictEqual(had[key], Reflect.get(placement, key)),
            );
            const valueOf = (key: string): string => JSON.stringify(Reflect.get(had as object, key) ?? null);
            if (moved.length > 0) throw mismatch(moved.map((key) => `The ${key} of ${label} is ${valueOf(key)}`));
            return node;
        }),
    );
}

/** Adds the names that the earlier stack's members shared, so that clients of its endpoint accept the new members. */
export function withFormerNames(
    names: pulumi.Input<pulumi.Input<string>[]>,
    { made }: Former,
): pulumi.Output<string[]> {
    return pulumi.all([names, made]).apply(([own, { nodes }]) => {
        const shared = nodes.flatMap(({ name, clientNames = [] }) =>
            clientNames.filter((other) => !other.startsWith(name)),
        );
        return [...new Set([...(own as string[]), ...shared])];
    });
}
