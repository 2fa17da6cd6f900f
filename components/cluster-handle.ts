// What User, Role and ClientCertificate need of their Cluster, kept out of its public face.
import * as pulumi from "@pulumi/pulumi";
import type { Credentials } from "../drivers/driver";
import type { ClusterRoute } from "../dynamic-providers/access";
import { nodesOf, type MembershipState } from "../dynamic-providers/membership-state";
import type { Pki } from "../etcd/pki";
import { whenMade, type HostedResource } from "./hosted-resource";

export interface ClusterHandle {
    membership: pulumi.Resource;
    pkiId: pulumi.Output<string>;
    route: pulumi.Output<ClusterRoute>;
    tls: boolean;
    /** It resolves once the members trust it. */
    pki: pulumi.Output<Pki | undefined>;
    lifetimeMs: pulumi.Output<number>;
}

export const handles = new WeakMap<object, ClusterHandle>();

export function handleFor(
    membership: HostedResource<Required<MembershipState>>,
    tls: boolean,
    credentials: pulumi.Input<Credentials> = {},
): ClusterHandle {
    const { identity, timeouts, pkiId } = membership;
    const nodes = whenMade(membership.slots, (slots) => nodesOf({ slots }));
    return {
        membership,
        pkiId,
        route: pulumi.secret({ identity, credentials, nodes, timeouts }),
        tls,
        pki: whenMade(identity, ({ pki }) => pki),
        lifetimeMs: whenMade(membership.options, ({ leaves }) => leaves.lifetimeMs),
    };
}

export function handleOf(cluster: object): ClusterHandle {
    const handle = handles.get(cluster);
    if (!handle) throw new Error("`cluster` is not a Cluster. Give one that this program has declared.");
    return handle;
}
