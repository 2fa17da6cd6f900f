// What the other components need of their Cluster, kept out of its public face.
import * as pulumi from "@pulumi/pulumi";
import type { Credentials } from "../../drivers/driver";
import type { SecretArguments } from "../../spec/arguments";
import { nodesOf, type MembershipOutputs } from "../../dynamic-providers/cluster/membership-state";
import type { Release } from "../../dynamic-providers/cluster/release";
import type { RevocationsState } from "../../dynamic-providers/access/revocations";
import type { ClusterRoute } from "../../dynamic-providers/cluster/route";
import type { Pki } from "../../etcd/pki/pki";
import type { Identity } from "../../reconciler/cluster";
import type { Declarations } from "../access/declarations";
import { declareHosted, whenMade, type HostedResource } from "../dynamic-resource";
import type { ClusterContext, Platform, Site } from "../platforms/platform";

export interface ClusterHandle {
    membership: HostedResource<MembershipOutputs>;
    /** These two resolve before Membership runs. */
    release: HostedResource<Release>;
    identity: pulumi.Output<Identity>;
    platform: Platform;
    site: Site;
    providers: pulumi.ProviderResource[];
    /** The program says so with a plain value. */
    hasAuth: boolean;
    pkiId: pulumi.Output<string>;
    route: pulumi.Output<ClusterRoute>;
    data: pulumi.Output<SecretArguments>;
    hasBackup: boolean;
    tls: boolean;
    /** It resolves once the members trust it. */
    pki: pulumi.Output<Pki | undefined>;
    lifetimeMs: pulumi.Output<number>;
    token: pulumi.Output<string>;
    declarations: Declarations;
    /** Every User, Role and certificate depends on it. */
    revocations: pulumi.Resource;
}

/** A Cluster keeps its handle in a hidden property, which neither its type nor a stack output shows. */
const HANDLE = Symbol("handle");

export function attachHandle(cluster: object, handle: ClusterHandle): void {
    Object.defineProperty(cluster, HANDLE, { value: handle });
}

export const findHandle = (cluster: unknown): ClusterHandle | undefined =>
    (cluster as { [HANDLE]?: ClusterHandle } | undefined)?.[HANDLE];

export function handleFor(
    membership: HostedResource<MembershipOutputs>,
    given: Omit<ClusterHandle, "membership" | "pkiId" | "route" | "pki" | "lifetimeMs" | "token" | "revocations">,
    credentials: pulumi.Input<Credentials> | undefined,
    { name, opts }: Pick<ClusterContext, "name" | "opts">,
): ClusterHandle {
    const { identity, timeouts, pkiId } = membership;
    const nodes = whenMade(membership.slots, (slots) => nodesOf({ slots }));
    const token = pulumi.unsecret(whenMade(identity, (known) => known.token));
    const labels = given.declarations.all.then((all) => ({ credentials: all.credentials, renamed: all.renamed }));
    const revocations = declareHosted<RevocationsState>(
        "Revocations",
        name,
        { token, labels },
        { ...opts, deletedWith: membership },
    );
    return {
        membership,
        token,
        revocations,
        pkiId,
        route: pulumi.secret({ identity, credentials: credentials ?? {}, nodes, timeouts }),
        ...given,
        pki: whenMade(identity, ({ pki }) => pki),
        lifetimeMs: whenMade(membership.options.leaves, ({ lifetimeMs }) => lifetimeMs),
    };
}

export function handleOf(cluster: object): ClusterHandle {
    const handle = findHandle(cluster);
    if (!handle) throw new Error("`cluster` is not a Cluster. Give one that this program has declared.");
    return handle;
}
