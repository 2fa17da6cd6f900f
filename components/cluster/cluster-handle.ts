// What the other components need of their Cluster, which its public type does not show.
import * as pulumi from "@pulumi/pulumi";
import type { Credentials } from "../../drivers/driver";
import type { RevocationsState } from "../../dynamic-providers/access/revocations";
import { nodesOf, type MembershipOutputs } from "../../dynamic-providers/cluster/membership-state";
import type { ClusterRoute } from "../../dynamic-providers/cluster/route";
import type { KeyType, Pki } from "../../etcd/pki/pki";
import type { OpenState, SecretArguments } from "../../spec/arguments";
import type { Backup } from "../../spec/parts/backup";
import type { Identity } from "../../spec/spec";
import type { Declarations } from "../access/declarations";
import { declareDynamic, type DynamicResource } from "../dynamic-resource";
import { whenMade } from "../outputs";
import type { ClusterContext, Platform, Site } from "../platforms/platform";
import type { BackupArgs } from "./data-args";
import type { Former } from "./reclaim";

export interface ClusterHandle {
    membership: DynamicResource<MembershipOutputs>;
    /** `release` and `identity` resolve before Membership runs. */
    release: DynamicResource<OpenState>;
    identity: pulumi.Output<Identity>;
    platform: Platform;
    site: Site;
    providers: pulumi.ProviderResource[];
    /** The program sets `auth` to a plain `true`. */
    hasAuth: boolean;
    pkiId: pulumi.Output<string>;
    route: pulumi.Output<ClusterRoute>;
    data: pulumi.Output<SecretArguments>;
    /** As the program passes it, so that each part still shows whether it is a secret. */
    backup?: BackupArgs;
    /** The plain part of `backup`, if it has a schedule. */
    scheduled?: Backup;
    tls: boolean;
    /** The program has `login: "password"`. */
    hasPasswords: boolean;
    /** Undefined for the default. */
    keyType?: KeyType;
    /** The first of `certificates.authorities`, as a preview knows it. */
    signer: pulumi.Output<unknown>;
    /** The CAs. They resolve once the members trust them. */
    pki: pulumi.Output<Pki | undefined>;
    lifetimeMs: pulumi.Output<number>;
    token: pulumi.Output<string>;
    declarations: Declarations;
    /** Set while the Cluster has `reclaim`. */
    former?: Former;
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

export function declareHandle(
    membership: DynamicResource<MembershipOutputs>,
    given: Omit<ClusterHandle, "membership" | "pkiId" | "route" | "pki" | "lifetimeMs" | "token" | "revocations">,
    credentials: pulumi.Input<Credentials> | undefined,
    { name, opts }: Pick<ClusterContext, "name" | "opts">,
): ClusterHandle {
    const { identity, timeouts, pkiId } = membership;
    const nodes = whenMade(membership.slots, (slots) => nodesOf({ slots }));
    const token = pulumi.unsecret(whenMade(identity, (known) => known.token));
    const route = pulumi.secret({ identity, credentials: credentials ?? {}, nodes, timeouts });
    const labels = given.declarations.all.then(({ credentials: all, renamed, isPartial }) => ({
        credentials: all,
        renamed,
        isPartial,
    }));
    const revocations = declareDynamic<RevocationsState>(
        "Revocations",
        name,
        { token, labels, cluster: route },
        { ...opts, deletedWith: membership },
    );
    return {
        membership,
        token,
        revocations,
        pkiId,
        route,
        ...given,
        pki: whenMade(identity, ({ pki }) => pki),
        lifetimeMs: whenMade(membership.options.leaves, ({ lifetimeMs }) => lifetimeMs),
    };
}

export function handleOf(cluster: unknown): ClusterHandle {
    const handle = findHandle(cluster);
    if (!handle) throw new Error("`cluster` is not a Cluster. Pass one that this program has declared.");
    return handle;
}
