import { createRequire } from "node:module";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { Kind } from "../dynamic-providers/kinds";

const TYPE_PREFIX = "pulumi-nodejs:dynamic/etcd-cluster:";
const PROVIDER_MODULE = "pulumi-etcd-cluster/provider";

/**
 * Pulumi stores a dynamic provider's code in the state, and a delete runs the stored code. So we store only this shim,
 * which loads whichever release of the package the program has installed. Its text is a stored format.
 */
export function shim(kind: Kind): string {
    const load = `require("module").createRequire(process.cwd() + "/")("${PROVIDER_MODULE}")`;
    return `exports.handler = () => ${load}.host(1, "${kind}");\n`;
}

/** The SDK runs dynamic providers only for types of the package `pulumi-nodejs`. */
export function typeOf(kind: Kind): string {
    return TYPE_PREFIX + kind;
}

export const isDynamic = (type: string): boolean => type.startsWith(TYPE_PREFIX);

/** The URN that a child will have. It must not depend on the parent, since that means all its children, later ones too. */
export function urnOf(kind: Kind, name: string, parent: pulumi.Resource): pulumi.Output<string> {
    const parentUrn = new Promise<string>((resolve) => parent.urn.apply(resolve));
    return pulumi.createUrn(name, typeOf(kind), parentUrn);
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
    return new Resource(typeOf(kind), name, { ...props, __provider: shim(kind) }, opts) as DynamicResource<State>;
}

/** Under `--continue-on-error`, the outputs of a resource that was skipped are undefined, whatever their type. */
export function whenMade<Value, Result>(
    output: pulumi.Output<Value>,
    use: (value: Value) => pulumi.Input<Result>,
): pulumi.Output<Result> {
    return output.apply(
        (value: Value | undefined) => (value === undefined ? undefined : use(value)) as pulumi.Input<Result>,
    ) as pulumi.Output<Result>;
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
            `pulumi-etcd-cluster cannot be loaded from ${process.cwd()}, where Pulumi runs its hooks. It works in ` +
                "Node.js programs only, and must be installed as a dependency of the program, even of a bundled one.",
        );
    }
}
