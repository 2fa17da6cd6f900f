import { createRequire } from "node:module";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { Kind } from "../dynamic-providers/kinds";
import { TYPE_PREFIXES } from "../dynamic-providers/resource-types";
import { registeredUrn } from "./outputs";

const PROVIDER_MODULE = "pulumi-etcd-cluster/provider";

/**
 * Pulumi stores a dynamic provider's code in the state, and a delete runs the stored code. So we store only this shim,
 * which loads whichever release of the package the program has installed. Its text is a stored format.
 */
export function shim(kind: Kind): string {
    const load = `require("module").createRequire(process.cwd() + "/")("${PROVIDER_MODULE}")`;
    return `exports.handler = () => ${load}.host(1, "${kind}");\n`;
}

/** Only the plugin passes a provider for the hooks' types, so a component that has one runs in the plugin. */
export const isInPlugin = (component: pulumi.Resource | undefined): boolean =>
    component?.getProvider(`${TYPE_PREFIXES.plugin}Membership`) !== undefined;

const typeOf = (kind: Kind, parent: pulumi.Resource | undefined): string =>
    TYPE_PREFIXES[isInPlugin(parent) ? "plugin" : "dynamic"] + kind;

/**
 * The URN that a child will have. It does not depend on the parent, because that would mean depending on all its
 * children, even later ones.
 */
export function urnOf(kind: Kind, name: string, parent: pulumi.Resource): pulumi.Output<string> {
    const parentUrn = registeredUrn(parent);
    return pulumi.createUrn(name, typeOf(kind, parent), parentUrn);
}

export type DynamicResource<State> = pulumi.CustomResource & { [Key in keyof State]-?: pulumi.Output<State[Key]> };

class Resource extends pulumi.CustomResource {}

/** Declares a resource whose hooks are in dynamic-providers/. It has an output for each of `props`. */
export function declareDynamic<State>(
    kind: Kind,
    name: string,
    props: Record<keyof State, unknown> & pulumi.Inputs,
    opts: pulumi.CustomResourceOptions,
): DynamicResource<State> {
    const inputs = isInPlugin(opts.parent) ? props : { ...props, __provider: shim(kind) };
    return new Resource(typeOf(kind, opts.parent), name, inputs, opts) as DynamicResource<State>;
}

/** The hooks run in a Node.js process of their own, which finds this package from the program's folder. */
export function checkHooksCanRun(): void {
    if (process.versions.bun) {
        throw new Error(
            "pulumi-etcd-cluster needs Pulumi's dynamic providers, which Bun cannot run. Set `runtime: nodejs` in Pulumi.yaml.",
        );
    }
    try {
        createRequire(join(process.cwd(), "program")).resolve(PROVIDER_MODULE);
    } catch {
        throw new Error(
            `pulumi-etcd-cluster cannot be loaded from ${process.cwd()}, where Pulumi runs its hooks. It must be ` +
                "installed as a dependency of the program, even of a bundled one. Other languages use its plugin.",
        );
    }
}
