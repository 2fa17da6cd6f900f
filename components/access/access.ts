import * as pulumi from "@pulumi/pulumi";
import { checkRole, checkUser, ROLE_RESOURCE } from "../../spec/parts/access";
import { checkedOn } from "../refusal";
import { plainPart } from "../plain-data";
import { refuseUnknownArguments } from "../../spec/checks";
import type { Cluster } from "../cluster/cluster";
import { handleOf } from "../cluster/cluster-handle";
import { declareDynamic, urnOf } from "../dynamic-resource";
import { whenMade } from "../outputs";
import { rememberRoleName } from "./declarations";
import { declareWithAccessKit, isAccessKit } from "./access-kit";

/** On one key, or on every key that begins with a prefix. The prefix `""` covers all keys. */
export type PermissionArgs = { access: pulumi.Input<"read" | "write" | "readwrite"> } & (
    { prefix: pulumi.Input<string> } | { key: pulumi.Input<string> }
);

export interface RoleArgs {
    /** A Cluster of this program, or the `accessKit` of one in another stack. */
    cluster: Cluster | pulumi.Input<string>;
    /** Its name in etcd. Default: the resource's name. */
    name?: pulumi.Input<string>;
    /** All that it may do. Others are revoked. Default: none. */
    permissions?: pulumi.Input<pulumi.Input<PermissionArgs>[]>;
}

export interface UserArgs {
    /** A Cluster of this program, or the `accessKit` of one in another stack. */
    cluster: Cluster | pulumi.Input<string>;
    /** Its name in etcd, and the common name of the certificates that log in as it. Default: the resource's name. */
    name?: pulumi.Input<string>;
    /** The `name` outputs of Roles, or `"root"`. Others are revoked. Default: none. */
    roles?: pulumi.Input<pulumi.Input<string>[]>;
    /** Up to 72 bytes, kept as a secret. Its client still needs some certificate to connect. Default: none, so that only a certificate logs in as it. @secret */
    password?: pulumi.Input<string | undefined>;
}

/** An etcd role. The cluster's auth must be on, unless its program says `auth: false`. */
export class Role extends pulumi.ComponentResource {
    /** It resolves once the role exists. */
    readonly name: pulumi.Output<string>;

    constructor(name: string, args: RoleArgs, opts: pulumi.ComponentResourceOptions = {}) {
        super("etcd-cluster:index:Role", name, {}, opts);
        const inputs = { name: args.name ?? name, permissions: args.permissions ?? [] };
        this.name = declare("Role", name, args, inputs, this);
        rememberRoleName(this.name, inputs.name);
        this.registerOutputs({ name: this.name });
    }
}

/** An etcd user. The cluster's auth must be on, unless its program says `auth: false`. Deleting it restarts the members, to close its connections. */
export class User extends pulumi.ComponentResource {
    /** It resolves once the user exists. */
    readonly name: pulumi.Output<string>;

    constructor(name: string, args: UserArgs, opts: pulumi.ComponentResourceOptions = {}) {
        super("etcd-cluster:index:User", name, {}, opts);
        const inputs = { name: args.name ?? name, roles: args.roles ?? [], password: args.password };
        this.name = declare("User", name, args, inputs, this);
        this.registerOutputs({ name: this.name });
    }
}

function declare(
    kind: "User" | "Role",
    name: string,
    args: UserArgs | RoleArgs,
    inputs: { name: pulumi.Input<string>; password?: UserArgs["password"]; roles?: unknown; permissions?: unknown },
    parent: pulumi.Resource,
): pulumi.Output<string> {
    const handle = checkedOn(parent, () => {
        refuseUnknownArguments(kind, args, ["cluster", ...Object.keys(inputs)]);
        if ("roles" in args && [args.roles].flat().some((role) => pulumi.Resource.isInstance(role)))
            throw new Error(ROLE_RESOURCE);
        (kind === "User" ? checkUser : checkRole)(plainPart(inputs) as object);
        return isAccessKit(args.cluster) ? undefined : handleOf(args.cluster);
    });
    const password = inputs.password === undefined ? undefined : pulumi.secret(inputs.password);
    if (!handle) return declareWithAccessKit(kind, name, args.cluster, { ...inputs, password }, parent);
    const { membership, pkiId, route, release, declarations, revocations } = handle;
    const declaredAs =
        kind === "User"
            ? declarations.addUser(name, inputs.name, inputs.roles, password !== undefined)
            : declarations.addRole(name, inputs.name, inputs.permissions);
    const isAuthChosen = whenMade(release.options, ({ auth }) => auth !== undefined);
    return declareDynamic<{ name: string }>(
        kind,
        name,
        { ...inputs, password, cluster: route, pkiId, isAuthChosen, declaredAs, ownUrn: urnOf(kind, name, parent) },
        // It is deleted with the cluster, so a destroy needs no quorum to remove it.
        { parent, dependsOn: revocations, deletedWith: membership, additionalSecretOutputs: ["password"] },
    ).name;
}
